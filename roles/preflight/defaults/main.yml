---
preflight_node: "{{ rackwright_node }}"
