"""Compares Ethernet switches with the plan, beside the nodes."""
