"""Files that people type: reading YAML, quantities with units, and errors that name a line."""
