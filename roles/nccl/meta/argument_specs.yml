---
argument_specs:
  main:
    short_description: Settings for NCCL, UCX and HCCL
    options:
      nccl_settings:
        type: dict
        description: For /etc/nccl.conf.
      nccl_ucx_settings:
        type: dict
        description: For /etc/ucx/ucx.conf.
      nccl_hccl_settings:
        type: dict
        description: For /etc/profile.d/hccl.sh.
