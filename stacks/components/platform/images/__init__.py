"""The caches and registries that images pass through."""
