---
- name: Set the host name
  ansible.builtin.hostname:
    name: "{{ base_hostname }}"
    use: systemd

- name: Resolve the host name locally
  ansible.builtin.lineinfile:
    path: /etc/hosts
    regexp: '\s{{ base_hostname }}$'
    line: "{{ base_address }} {{ base_hostname }}"

- name: Fetch the package sources' keys
  ansible.builtin.get_url:
    url: "{{ item.value.key }}"
    dest: /usr/share/keyrings/rackwright-{{ item.key }}{{ '.gpg' if item.value.key.endswith('.gpg') else '.asc' }}
    mode: "0644"
  loop: "{{ base_repositories | dict2items | selectattr('value.key') }}"
  loop_control:
    label: "{{ item.key }}"

- name: List the package sources
  ansible.builtin.template:
    src: sources.list.j2
    dest: /etc/apt/sources.list.d/rackwright.list
    mode: "0644"

- name: Save the kernel settings
  ansible.builtin.template:
    src: sysctl.conf.j2
    dest: /etc/sysctl.d/90-rackwright.conf
    mode: "0644"

- name: Read the live kernel settings
  ansible.builtin.command:
    argv: "{{ ['sysctl', '--values'] + base_sysctls | list }}"
  register: base_live
  changed_when: false
  check_mode: false
  when: base_sysctls | length > 0

- name: Apply the kernel settings
  ansible.builtin.command: sysctl --load /etc/sysctl.d/90-rackwright.conf
  changed_when: true
  when:
    - base_sysctls | length > 0
    - base_live.stdout_lines | map('split') | list != base_sysctls.values() | map('split') | list
