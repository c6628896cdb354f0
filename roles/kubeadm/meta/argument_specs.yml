---
argument_specs:
  main:
    short_description: Kubernetes through kubeadm, with a routed pod network
    options:
      kubeadm_node:
        type: dict
        description: The node's version, endpoint, labels, pod range and kubeadm documents.
      kubeadm_kubeconfig:
        type: path
        description: Where, on the controller, the administrator's kubeconfig is saved.
