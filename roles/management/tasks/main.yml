---
- name: See whether the link has to change
  management_link: &management_link
    link: "{{ management_link }}"
    files: "{{ management_link | rackwright_management_files(management_backend) }}"
    backend: "{{ management_backend }}"
    move: "{{ management_allow_move }}"
    patience: "{{ management_patience }}"
  check_mode: true
  changed_when: false
  register: management_plan

- name: Change the link
  when: management_plan.differs
  block:
    - name: Install the network tools
      pinned_packages:
        names: "{{ ansible_facts | rackwright_packages(management_backend) }}"

    - name: Drain the node
      ansible.builtin.include_role:
        name: drain
      vars:
        drain_reason: A change to the management link

    - name: Configure the link
      management_link: *management_link
