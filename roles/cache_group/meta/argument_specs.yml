---
argument_specs:
  main:
    short_description: The node's part in the cluster's cache of the central store
    options:
      cache_group_settings:
        type: dict
        description: The group's members, the store's bucket, and what this node gives to the group.
      cache_group_address:
        type: str
        description: The address at which a member serves the others.
