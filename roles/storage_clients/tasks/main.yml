---
- name: Install the clients
  pinned_packages:
    names: "{{ (ansible_facts | rackwright_packages(*storage_clients_purposes)) + storage_clients_packages }}"
  when: (storage_clients_purposes + storage_clients_packages) | length > 0

- name: Install JuiceFS and its credentials
  ansible.builtin.include_tasks: juicefs.yml
  when: storage_clients_file_systems | length > 0

- name: Find the mounts that are to go
  managed_files:
    owner: storage_clients
    files: "{{ lookup('ansible.builtin.template', 'files.json.j2') | from_json }}"
  check_mode: true
  changed_when: false
  diff: false
  register: storage_clients_planned

- name: Unmount them
  ansible.builtin.import_tasks: unmount.yml
  vars:
    storage_clients_kept: "{{ storage_clients_all | map(attribute='name') }}"

- name: Configure the clients
  managed_files:
    owner: storage_clients
    files: "{{ lookup('ansible.builtin.template', 'files.json.j2') | from_json }}"

- name: Remove what no file system needs
  ansible.builtin.import_tasks: forget.yml
  vars:
    storage_clients_kept: "{{ storage_clients_file_systems | map(attribute='name') }}"

- name: Load the clients' modules
  ansible.builtin.command: modprobe {{ item }}
  args:
    creates: /sys/module/{{ item | replace('-', '_') }}
  loop: "{{ storage_clients_modules }}"

- name: Connect to the targets
  current_service:
    name: nvme-targets.service
    files:
      - /etc/rackwright/nvme-targets.json
      - /etc/systemd/system/nvme-targets.service
      - /usr/local/lib/rackwright/rackwright_nvme.py
  when: storage_clients_targets | length > 0

- name: Mount the file systems
  ansible.builtin.include_tasks: mount.yml
  when: storage_clients_all | length > 0

- name: Show tenants' accounts their volumes
  current_service:
    name: tenant-volumes.service
    files: [/etc/systemd/system/tenant-volumes.service, /usr/local/lib/rackwright/rackwright_volumes.py]
  when: storage_clients_login_folders | length > 0
