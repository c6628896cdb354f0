---
argument_specs:
  main:
    short_description: Each rail's address, MTU, routing table and source rule; LLDP
    options:
      rails_links:
        type: list
        elements: dict
        description: The rails that have an address.
      rails_backend:
        type: str
        choices: [netplan, networkmanager]
        description: What configures them.
      rails_packages:
        type: list
        elements: str
        description: Packages to install.
      rails_wait:
        type: int
        description: Seconds to wait for the rails to match after a change.
