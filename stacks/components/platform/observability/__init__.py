"""Metrics, logs and node health."""
