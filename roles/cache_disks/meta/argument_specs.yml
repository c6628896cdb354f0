---
argument_specs:
  main:
    short_description: XFS on blank local disks, singly or as RAID 0, mounted by UUID
    options:
      cache_disks_choice:
        type: dict
        description: Which disks, by patterns under /dev/disk or by size, kind, model and count.
      cache_disks_raid:
        type: bool
        description: Stripe them into one array.
      cache_disks_mount:
        type: path
        description: The folder that holds the mount points.
      cache_disks_directories:
        type: list
        elements: str
        description: Volumes' folders to make on the first file system.
      cache_disks_wipe:
        type: bool
        description: Erase disks that hold data. A disk in use is refused all the same.
