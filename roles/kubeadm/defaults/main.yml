---
kubeadm_node: "{{ rackwright_node.kubernetes }}"
kubeadm_kubeconfig: "{{ rackwright_kubeconfig }}"
