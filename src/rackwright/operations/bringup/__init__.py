"""Bring-up: probe the nodes, then run the roles that have work, a batch at a time."""
