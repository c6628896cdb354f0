"""Does a node match its desired state? One probe gathers facts; pure checks compare them."""
