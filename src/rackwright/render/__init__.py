"""Files from the plan. Each part is a function that yields paths and their contents."""
