"""Design rules. A site keeps its own in a `policies` folder beside its spec, in the same form."""
