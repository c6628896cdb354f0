"""Simulated: the config_db of a SONiC switch as it is first installed, from its port table."""

from support import reference

TABLES = {
    "sn2201": "ACS-SN2201",
    "sn3420": "ACS-MSN3420",
    "sn4700": "ACS-MSN4700",
    "sn5600": "Mellanox-SN5600-O128",
    "7060dx5-64s": "Arista-7060DX5-64S",
}


def factory_db(model):
    lines = (reference("").parent / f"switches/ports/{TABLES[model]}.ini").read_text().splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    ports = {
        name: {"lanes": lanes, "alias": alias, "index": index, "speed": "10000"}
        for name, lanes, alias, index, *_ in rows
    }
    return {
        "DEVICE_METADATA": {"localhost": {"hostname": "sonic", "buffer_model": "traditional"}},
        "FEATURE": {"iccpd": {"state": "disabled", "auto_restart": "enabled"}},
        "PORT": ports,
        "INTERFACE": {name: {} for name in ports},
    }


def with_buffers(db):
    """As `config qos reload` leaves it in the traditional model."""
    profile = {"pool": "ingress_lossless_pool", "size": "0", "dynamic_th": "0"}
    lossless, lossy = "pg_lossless_10000_5m_profile", "ingress_lossy_profile"
    groups = {"0": {"profile": lossy}, "3-4": {"profile": lossless}}
    pool = {"type": "ingress", "mode": "dynamic", "size": "50000000"}
    return db | {
        "CABLE_LENGTH": {"AZURE": dict.fromkeys(db["PORT"], "5m")},
        "BUFFER_POOL": {"ingress_lossless_pool": pool},
        "BUFFER_PROFILE": {lossless: profile, lossy: profile},
        "BUFFER_PG": {f"{port}|{pg}": row for port in db["PORT"] for pg, row in groups.items()},
        "BUFFER_QUEUE": {f"{port}|0-2": {"profile": lossy} for port in db["PORT"]},
    }
