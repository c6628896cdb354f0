---
argument_specs:
  main:
    short_description: Stops a run that cannot succeed before it changes anything
    options:
      preflight_os_families:
        type: list
        elements: str
        description: Operating system families that the roles support.
