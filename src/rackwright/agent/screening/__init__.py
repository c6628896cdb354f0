"""Finds slow and broken nodes by running nccl-tests on pairs of them."""
