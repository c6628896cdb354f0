---
argument_specs:
  main:
    short_description: The clients and mounts of a cluster's stores
    options:
      storage_clients_purposes:
        type: list
        elements: str
        description: Which of the system's own client packages.
      storage_clients_packages:
        type: list
        elements: str
        description: Vendors' packages.
      storage_clients_modules:
        type: list
        elements: str
        description: Kernel modules to load now and at boot.
      storage_clients_mounts:
        type: list
        elements: dict
        description: NFS, Lustre, WEKA and GPFS mounts.
      storage_clients_file_systems:
        type: list
        elements: dict
        description: JuiceFS mounts.
      storage_clients_cache_groups:
        type: dict
        description: By JuiceFS mount, how it reaches its cache group.
      storage_clients_juicefs:
        type: raw
        description: The url and sha256 of JuiceFS's archive.
      storage_clients_targets:
        type: list
        elements: dict
        description: NVMe-oF discovery addresses.
      storage_clients_disks:
        type: list
        elements: dict
        description: The disks that those targets should offer.
      storage_clients_private:
        type: list
        elements: dict
        description: The folders that hold tenants' files, which only root may enter.
      storage_clients_login_folders:
        type: list
        elements: dict
        description: The volumes that each tenant's accounts find under /volumes.
      storage_clients_database_authorities:
        type: dict
        description: By JuiceFS mount, whom to trust for its metadata database.
