---
- name: Require the credentials
  ansible.builtin.assert:
    that: lookup('ansible.builtin.env', item) | length > 0
    fail_msg: Set the variable {{ item }}, which the spec names, where Ansible runs.
    quiet: true
  loop: "{{ storage_clients_file_systems | map(attribute='secret_variables') | map('dict2items') | flatten | map(attribute='value') | unique }}"

- name: Fetch JuiceFS
  managed_files:
    owner: juicefs
    files: "{{ {storage_clients_archive: storage_clients_juicefs | combine({'url': storage_clients_url})} }}"
  vars:
    storage_clients_url: >-
      {{ storage_clients_juicefs.url | replace('ARCH', 'arm64' if ansible_facts.architecture == 'aarch64' else 'amd64') }}

- name: Unpack JuiceFS
  ansible.builtin.shell: |
    set -eo pipefail
    tar -xzOf {{ storage_clients_archive }} juicefs >/usr/local/bin/.juicefs
    chmod 755 /usr/local/bin/.juicefs
    if cmp -s /usr/local/bin/.juicefs /usr/local/bin/juicefs; then rm /usr/local/bin/.juicefs
    else mv -v /usr/local/bin/.juicefs /usr/local/bin/juicefs; fi
  args:
    executable: /bin/bash
  register: storage_clients_unpacked
  changed_when: storage_clients_unpacked.stdout | length > 0

- name: Make the settings' folder
  ansible.builtin.file:
    path: /etc/rackwright/storage
    state: directory
    mode: "0700"

- name: Hand over the credentials
  ansible.builtin.copy:
    dest: /etc/rackwright/storage/{{ item.name }}.secret
    content: >-
      {{ dict(item.secret_variables | zip(query('ansible.builtin.env', *item.secret_variables.values()))) | to_json }}
    mode: "0600"
  loop: "{{ storage_clients_file_systems }}"
  no_log: true
  diff: false
