"""Accelerators and RDMA NICs in pods."""
