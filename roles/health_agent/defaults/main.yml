---
health_agent_state: "{{ rackwright_node }}"
health_agent_python: /usr/bin/python3{{ '.11' if ansible_facts.os_family == 'RedHat' else '' }}
