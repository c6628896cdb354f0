"""Fabrics and access networks: switches, ports, addresses and routing."""
