"""One module a subsystem. Each check compares; none runs anything."""
