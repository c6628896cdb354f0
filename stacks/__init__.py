"""The Pulumi program. Resources grow with components and tenants, never with nodes."""
