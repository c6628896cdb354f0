---
argument_specs:
  main:
    short_description: The NVIDIA driver and Fabric Manager, held at one full version
    options:
      nvidia_driver_version:
        type: str
        description: The full version.
      nvidia_driver_open_modules:
        type: bool
        description: Use the open kernel modules.
      nvidia_driver_fabric_manager:
        type: bool
        description: The board has NVSwitches.
      nvidia_driver_allow_reboot:
        type: bool
        description: Change the driver under running work, and reboot if it cannot be reloaded.
