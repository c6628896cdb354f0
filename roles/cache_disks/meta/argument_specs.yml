---
argument_specs:
  main:
    short_description: XFS on blank local disks, mounted by UUID
    options:
      cache_disks_patterns:
        type: list
        elements: str
        description: Patterns under /dev/disk.
      cache_disks_mount:
        type: path
        description: The folder that holds the mount points.
      cache_disks_directories:
        type: list
        elements: str
        description: Volumes' folders to make on the first disk.
      cache_disks_wipe:
        type: bool
        description: Erase disks that hold data. A disk in use is refused all the same.
