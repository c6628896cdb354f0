---
- name: Install containerd
  pinned_packages:
    names: "{{ ansible_facts | rackwright_packages('containerd', containerd_nvidia and 'toolkit') }}"

- name: Configure containerd
  managed_files:
    owner: containerd
    files: "{{ lookup('ansible.builtin.template', 'files.json.j2') | from_json }}"

# containerd does not notice a CNI file that is renamed into place, so it is restarted for that too.
- name: Run containerd
  current_service:
    name: containerd
    files:
      - /etc/containerd/config.toml
      - /etc/cni/net.d/10-routed*.conflist
      - /etc/systemd/system/containerd.service.d/*.conf
