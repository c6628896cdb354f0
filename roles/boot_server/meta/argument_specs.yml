---
argument_specs:
  main:
    short_description: DHCP, TFTP and HTTP for installing a cluster's nodes
    options:
      boot_server_cluster:
        type: str
        description: The cluster. One machine can serve several.
      boot_server_port:
        type: int
        description: For HTTP.
      boot_server_reservations:
        type: str
        description: dnsmasq's settings for the cluster.
      boot_server_nodes:
        type: str
        description: JSON with each node's name and files, by address.
      boot_server_downloads:
        type: dict
        description: The URLs of the installer's kernel, initrd and ISO, by the name to serve them under.
