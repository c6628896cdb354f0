---
- name: Find the clients that have to start again
  current_service:
    name: storage-{{ item.name }}.service
    files: "{{ storage_clients_read if 'metadata' in item else storage_clients_read[:1] }}"
  loop: "{{ storage_clients_all }}"
  loop_control: {label: "{{ item.name }}"}
  check_mode: true
  changed_when: false
  register: storage_clients_stale

- name: End their mounts
  vars:
    storage_clients_restarting: "{{ storage_clients_stale.results | selectattr('steps', 'search', 'restart') | map(attribute='item') }}"
    storage_clients_ending: "{{ storage_clients_restarting | map(attribute='path') }}"
  when: storage_clients_restarting | length > 0
  block:
    - name: Free their mounts
      ansible.builtin.include_tasks: free.yml

    # systemd would go on after a failed umount, and the service would take the old mount for its own.
    - name: Unmount what is to be mounted otherwise
      ansible.builtin.command: umount --no-canonicalize {{ item.path }}
      loop: "{{ storage_clients_restarting | selectattr('type', 'defined') | rejectattr('type', '==', 'gpfs') }}"
      loop_control: {label: "{{ item.name }}"}
      when: item.path in storage_clients_use.stdout_lines
      changed_when: true

- name: Run the clients
  current_service:
    name: storage-{{ item.name }}.service
    files: "{{ storage_clients_read if 'metadata' in item else storage_clients_read[:1] }}"
  loop: "{{ storage_clients_all }}"
  loop_control: {label: "{{ item.name }}"}

- name: Mount again what was unmounted by hand
  ansible.builtin.shell: >-
    findmnt --nocanonicalize --mountpoint {{ item.path }} >/dev/null || { systemctl restart storage-{{ item.name }} && echo mounted; }
  loop: "{{ storage_clients_all }}"
  loop_control: {label: "{{ item.name }}"}
  register: storage_clients_again
  # JuiceFS's service is still waiting when the file system has not been formatted yet.
  changed_when: storage_clients_again.stdout == 'mounted' and 'metadata' not in item

# A hard mount waits for its server for ever, and so would each task below.
- name: Require an answer from each store
  ansible.builtin.shell: >-
    timeout --signal=KILL 30 stat --file-system {{ item.path | quote }} >/dev/null
    || { echo {{ (item.source ~ ', at ' ~ item.path ~ ', does not answer. Mend its server, or change the spec.') | quote }} >&2; exit 1; }
  loop: "{{ storage_clients_mounts }}"
  loop_control: {label: "{{ item.name }}"}
  changed_when: false

- name: Close the folders that hold tenants' files
  ansible.builtin.shell: |
    set -e
    findmnt --mountpoint {{ item.mount | quote }} >/dev/null || exit 0
    mkdir -p {{ item.path | quote }} && find {{ item.path | quote }} -maxdepth 0 -perm /077 -print -exec chmod go= {} + ||
      { echo {{ storage_clients_refused | quote }} >&2; exit 1; }
  vars:
    storage_clients_refused: The store has to let this node's root write. Export it with rw and no_root_squash.
  loop: "{{ storage_clients_private }}"
  loop_control: {label: "{{ item.path }}"}
  register: storage_clients_closed
  changed_when: storage_clients_closed.stdout | length > 0

- name: Make the volumes' folders
  ansible.builtin.command: mkdir -p -m 1777 {{ item.0.path }}/{{ item.1 }}
  args:
    creates: "{{ item.0.path }}/{{ item.1 }}"
  loop: "{{ storage_clients_mounts | subelements('folders') }}"
  loop_control: {label: "{{ item.1 }}"}
