---
- name: Remove the stores' clients
  ansible.builtin.include_role:
    name: storage_clients
    tasks_from: remove
  when: "'storage_clients' in cleanup_found.removed"

- name: Leave the cache group
  ansible.builtin.include_role:
    name: cache_group
    tasks_from: remove
  when: "'cache_group' in cleanup_found.removed"

- name: Drain the node before it leaves its fabrics
  ansible.builtin.include_role:
    name: drain
  vars:
    drain_reason: The removal of a fabric
  when: "'rdma' in cleanup_found.removed"

- name: Stop the roles' services and remove their files
  managed_files:
    owner: "{{ item }}"
    files: {}
    forget: true
  loop: "{{ cleanup_found.removed }}"

- name: Remove the agent's certificate
  ansible.builtin.file:
    path: /etc/rackwright/health-tls
    state: absent
  when: "'health_agent' in cleanup_found.removed"

- name: Stop being a boot server
  ansible.builtin.include_tasks: boot_server.yml
  when: cleanup_found.boot_clusters | length > 0

- name: Say what is left
  ansible.builtin.debug:
    msg: "{{ cleanup_found.left }}"

- name: Take the roles out of the node's applied state
  ansible.builtin.file:
    path: /var/lib/rackwright/applied/{{ item | join('.') }}
    state: absent
  loop: "{{ cleanup_found.roles | product(['watch', 'seen']) }}"
