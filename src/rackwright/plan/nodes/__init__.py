"""Each node's desired state, which the roles apply and the checks compare against."""
