---
- name: Have the scheduler drain the node
  ansible.builtin.include_tasks: "{{ drain_tasks }}/drain.yml"
  when: drain_tasks != ''
