"""Drivers for the real tools: SSH, Ansible, Pulumi and pytest."""
