---
- name: Look for a BMC
  ansible.builtin.stat:
    path: /dev/ipmi0
  register: health_agent_bmc

- name: Install what the agent runs
  pinned_packages:
    names: "{{ ansible_facts | rackwright_packages('python', health_agent_bmc.stat.exists and 'ipmi') }}"

- name: Install the agent
  managed_files:
    owner: health_agent
    files: "{{ '/usr/local/lib/rackwright-health' | rackwright_agent_files | combine(health_agent_own) }}"
  vars:
    health_agent_own:
      /etc/rackwright/health.json: {content: "{{ health_agent_state | to_json }}", mode: "600"}
      /etc/systemd/system/rackwright-health.service: "{{ lookup('ansible.builtin.template', 'service.j2') }}"
  diff: false

- name: Run the agent
  current_service:
    name: rackwright-health.service
    files:
      - /etc/rackwright/health.json
      - /etc/systemd/system/rackwright-health.service
      - /usr/local/lib/rackwright-health/*/*.py
      - /usr/local/lib/rackwright-health/*/*/*.py
      - /usr/local/lib/rackwright-health/*/*/*/*.py
