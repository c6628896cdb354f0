"""Tenants' queues, guards and autoscaling."""
