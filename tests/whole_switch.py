"""A small design on any switch system, and settings that use every key."""

from rackwright.plan.network.switch_state import switch_states
from rackwright.render.nos.secrets import with_secrets

from support import ROCE, gpus, planned

SYSTEMS = ["cumulus", "sonic", "eos", "frr"]
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB ops@example"
OTHER_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC"
HASH = "$6$saltsalt$" + "a" * 86
SECRETS = {
    "LOGIN_KEY": "Login$key&4711",
    "SNMP_AUTH": "Auth-word_4712",
    "SNMP_PRIVACY": "Privacy=word%4713",
    "OPS_HASH": "$6$peppered$" + "b" * 86,
}
SERVERS = {"servers": ["192.0.2.49", "192.0.2.50"], "key_env": "LOGIN_KEY"}
SETTINGS = {
    "ntp": ["192.0.2.123", "ntp.example.com"],
    "dns": ["192.0.2.53", "192.0.2.54"],
    "syslog": ["192.0.2.14", {"host": "192.0.2.15", "port": 6514, "protocol": "tcp"}],
    "snmp": {
        "location": "Hall 1, row 3",
        "contact": "noc@example.com",
        "users": {
            "monitor": {"auth_password_env": "SNMP_AUTH", "privacy_password_env": "SNMP_PRIVACY"}
        },
    },
    "tacacs": SERVERS,
    "users": {
        "ops": {"role": "admin", "password_hash_env": "OPS_HASH", "keys": [KEY, OTHER_KEY]},
        "guest": {"password_hash": HASH},
        "gone": {"absent": True},
    },
    "banner": 'Authorised use only.\n  It\'s "logged": $(true) `x` {{ y }} #1',
    "management_acl": ["192.0.2.0/24", "198.51.100.7/32"],
}
WITH_RADIUS = {key: value for key, value in SETTINGS.items() if key != "tacacs"} | {
    "radius": SERVERS | {"port": 1645}
}


def design(nos, switches=None, *, version=None, oob=True, **sections):
    own = {"nos": nos} | ({"nos_version": version} if version else {})
    access = own | {"border_asn": 65000}
    fabrics = {"management": access | {"bond": nos != "frr"}, "oob": oob and access}
    compute = ROCE | own | {"tiers": 2} | ({"switch": "7060dx5-64s"} if nos == "eos" else {})
    return planned({"gpu": gpus(2)}, compute, fabrics=fabrics, switches=switches or {}, **sections)


def switch(nos, switches=None, part="compute-leaf", **options):
    return next(s for s in switch_states(design(nos, switches, **options)) if part in s.name)


def with_values(state, monkeypatch):
    """The switch as a push sees it."""
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    (filled,) = with_secrets([state])
    return filled
