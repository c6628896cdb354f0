"""Errors, files, labels and other basics that every layer uses. Standard library only."""
