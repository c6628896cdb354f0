---
argument_specs:
  main:
    short_description: Host name, package sources and kernel settings
    options:
      base_hostname:
        type: str
        description: The host name.
      base_address:
        type: str
        description: The management address, for /etc/hosts.
      base_sysctls:
        type: dict
        description: Kernel settings, saved and applied.
      base_repositories:
        type: dict
        description: Package sources by name, each with url, suite, key and trusted.
