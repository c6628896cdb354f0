---
argument_specs:
  main:
    short_description: The distribution's RDMA stack, and lossless RoCE that survives a reboot
    options:
      rdma_packages:
        type: list
        elements: str
        description: Packages to install.
      rdma_ipoib:
        type: bool
        description: Load the IPoIB module.
      rdma_qos:
        type: list
        elements: dict
        description: DSCP values and priorities, with the interfaces that get them.
