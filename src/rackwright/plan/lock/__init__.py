"""The lock: what has been allocated, and how an edit of the spec changes it."""
