"""What the roles install on each operating system, and where it is downloaded from."""
