---
- name: Ask the control nodes in turn
  kubeadm_member:
    action: status
  delegate_to: "{{ item }}"
  loop: "{{ kubeadm_asked | default(kubeadm_controls) }}"
  loop_control:
    break_when: kubeadm_answers.serving | default(false)
  register: kubeadm_answers
  ignore_unreachable: true

- name: Note the one that serves
  ansible.builtin.set_fact:
    kubeadm_control: >-
      {{ kubeadm_answers.results | selectattr('serving', 'defined') | selectattr('serving') | first | default({}) }}
