---
- name: Write the collective libraries' settings
  managed_files:
    owner: nccl
    files:
      /etc/nccl.conf: >-
        {{ lookup('ansible.builtin.template', 'settings.j2', template_vars={'settings': nccl_settings})
           if nccl_settings else none }}
      /etc/ucx/ucx.conf: >-
        {{ lookup('ansible.builtin.template', 'settings.j2', template_vars={'settings': nccl_ucx_settings})
           if nccl_ucx_settings else none }}
      /etc/profile.d/hccl.sh: "{{ lookup('ansible.builtin.template', 'hccl.sh.j2') if nccl_hccl_settings else none }}"
