---
argument_specs:
  main:
    short_description: Each rail's address, MTU, routing table and source rule, through netplan
    options:
      rails_packages:
        type: list
        elements: str
        description: Packages to install.
      rails_wait:
        type: int
        description: Seconds to wait for the rails to match after a change.
