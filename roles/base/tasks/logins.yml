---
- name: Keep the accounts
  local_users:
    users: "{{ base_users }}"

- name: Write the keys, sudo rules and SSH settings
  managed_files:
    owner: base-logins
    files: "{{ lookup('ansible.builtin.template', 'logins.json.j2') | from_json }}"
    validate: sshd -t && visudo --check --quiet
    apply: systemctl try-reload-or-restart {{ 'ssh' if base_apt else 'sshd' }}.service
