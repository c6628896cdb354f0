"""The pod network, and addresses for Services."""
