"""The fencing controller, which takes faulty nodes out of service and brings them back."""
