"""An operator's first day: a new project, a first spec, and what the machine lacks."""
