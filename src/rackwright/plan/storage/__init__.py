"""Stores, volumes and caches, and how each node reaches them."""
