"""`verify`: compares nodes, switches and the platform with the plan, under pytest."""
