"""Which components a cluster gets, and what its tenants and their jobs may use."""
