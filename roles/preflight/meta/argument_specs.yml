---
argument_specs:
  main:
    short_description: Stops a run that cannot succeed before it changes anything
    options:
      preflight_node:
        type: dict
        description: The node's desired state.
