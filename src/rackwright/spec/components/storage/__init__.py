"""Storage drivers, each declared by the stack module of its kind of storage."""
