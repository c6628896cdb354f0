"""The health agent, which watches one node and reports its faults."""
