"""Drivers for the real tools: SSH, Ansible, Pulumi, Helm and Kubernetes."""
