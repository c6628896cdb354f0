---
- name: Have SELinux enforce at boot
  ansible.builtin.lineinfile:
    path: /etc/selinux/config
    regexp: ^SELINUX=
    line: SELINUX=enforcing
  when: not base_apt

- name: Have SELinux enforce now
  ansible.builtin.command: setenforce 1
  changed_when: true
  when: "'selinux' in base_drift"

- name: Run auditd
  current_service:
    name: auditd
  when: base_audit

- name: Write the audit rules
  managed_files:
    owner: base-audit
    files:
      /etc/audit/rules.d/70-rackwright.rules: >-
        {{ lookup('ansible.builtin.file', 'audit.rules', rstrip=false) if base_audit else none }}
    apply: if systemctl --quiet is-active auditd; then augenrules --load; fi
  register: base_rules

- name: Load the audit rules again
  ansible.builtin.command: augenrules --load
  changed_when: true
  when: "'audit' in base_drift and base_rules is not changed"
