"""`up`, which runs every stage from a spec to a verified cluster."""
