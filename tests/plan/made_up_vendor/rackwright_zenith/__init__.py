"""A made-up accelerator vendor. Rackwright finds this package by its entry point."""
