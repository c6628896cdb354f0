"""Work on the data in a cluster's stores: warming, copying, measuring and restoring it."""
