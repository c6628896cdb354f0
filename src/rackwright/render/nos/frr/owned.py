"""The files of a Linux switch that are Rackwright's."""

CONFIG = "/etc/frr/frr.conf"
PORTS = "/usr/local/sbin/rackwright-ports"
SETTINGS = "/etc/rackwright/switch-settings"
FILES = (
    CONFIG,
    PORTS,
    SETTINGS,
    "/etc/systemd/system/rackwright-ports.service",
    "/etc/frr/daemons",
)
"""Every file that the installer writes. A rollback puts each back, or removes it if it is new."""
