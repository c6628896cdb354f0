"""The conformance suite: `pytest --pyargs rackwright.conformance.suite --fleet SPEC`."""
