"""Encrypted copies of the state folder, kept off the operator's machine, and the way back."""
