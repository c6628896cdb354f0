"""Finds slow and broken nodes with nccl-tests. All but `cluster` runs on a bare Python too."""
