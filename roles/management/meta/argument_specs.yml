---
argument_specs:
  main:
    short_description: The management address on an LACP bond or a single port
    options:
      management_link:
        type: dict
        description: The address, gateway, name servers, bond, ports and their MACs.
      management_backend:
        type: str
        choices: [netplan, networkmanager]
        description: What configures the link.
      management_allow_move:
        type: bool
        description: Take the live address from a plain port to the bond.
      management_patience:
        type: int
        description: Seconds to wait for the gateway before the old configuration is put back.
