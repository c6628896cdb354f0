---
argument_specs:
  main:
    short_description: The Ascend driver, and each NPU's RoCE address in hccn.conf
    options:
      ascend_driver_version:
        type: str
        description: The version. If empty, the driver that the machine has is kept.
      ascend_driver_installer:
        type: dict
        description: The url and sha256 of the driver's .run file.
      ascend_driver_ports:
        type: list
        elements: dict
        description: Each NPU's device number, address, netmask and gateway.
