---
kubeadm_node: "{{ rackwright_node.kubernetes }}"
kubeadm_controls: "{{ rackwright_controls }}"
kubeadm_kubeconfig: "{{ rackwright_kubeconfig }}"
kubeadm_archive: "{{ kubeadm_kubeconfig | dirname }}/etcd.tar.gz"
kubeadm_departing: "{{ inventory_hostname }}"
