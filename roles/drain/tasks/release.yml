---
- name: Have the scheduler resume the node
  ansible.builtin.include_tasks: "{{ drain_tasks }}/resume.yml"
  when: drain_tasks != ''
