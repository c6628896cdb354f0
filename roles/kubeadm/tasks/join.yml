---
- name: Make a short-lived join token
  ansible.builtin.command: kubeadm token create --ttl 15m --print-join-command
  delegate_to: "{{ kubeadm_node.first_control }}"
  register: kubeadm_invitation
  changed_when: true
  throttle: 20
  no_log: true

- name: Run kubeadm join
  kubeadm_member:
    action: join
    token: "{{ kubeadm_invitation.stdout | default('') | regex_search('(?<=--token )\\S+') }}"
    documents:
      - apiVersion: kubeadm.k8s.io/v1beta4
        kind: JoinConfiguration
        nodeRegistration: "{{ kubeadm_node.registration }}"
        discovery:
          bootstrapToken:
            apiServerEndpoint: "{{ kubeadm_node.endpoint }}"
            caCertHashes: ["{{ kubeadm_invitation.stdout | default('') | regex_search('sha256:\\S+') }}"]
