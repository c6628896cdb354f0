"""From power-on to a machine that answers SSH with a known key."""
