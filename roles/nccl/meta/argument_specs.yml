---
argument_specs:
  main:
    short_description: NCCL's settings in /etc/nccl.conf
    options:
      nccl_settings:
        type: dict
        description: NCCL variables.
