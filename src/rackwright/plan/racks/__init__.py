"""Racks: what stands where, its power and cooling, and the bill of materials."""
