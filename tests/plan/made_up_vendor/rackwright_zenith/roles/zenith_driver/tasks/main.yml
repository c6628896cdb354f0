---
# A real role would install these with pinned_packages.
- name: Say what would be installed
  ansible.builtin.debug:
    msg: "would install {{ ansible_facts | rackwright_packages('zenith') | last }} {{ zenith_driver_version }}"
