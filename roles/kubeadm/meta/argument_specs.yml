---
argument_specs:
  main:
    short_description: Kubernetes through kubeadm
    options:
      kubeadm_node:
        type: dict
        description: The node's version, endpoint, labels and kubeadm documents.
      kubeadm_kubeconfig:
        type: path
        description: Where, on the controller, the administrator's kubeconfig is saved.
