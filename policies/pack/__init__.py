"""The Pulumi policy pack. `rules` says what is refused, and `__main__` serves it to the engine."""
