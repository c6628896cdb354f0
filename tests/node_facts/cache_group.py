"""A member of a cache group."""

import hashlib

STATUS = "the cache group's status"


def add(state, commands, files, links):
    if group := state.cache_group:
        commands[STATUS] = {
            "members": hashlib.sha256(group.members.encode()).hexdigest(),
            "disks": ["/cache/0"],
            "size": group.share.size,
            "store": "1b4e28ba",
            "group": "HTTP 204",
            "bucket": "HTTP 200",
            "stranger": "HTTP 421",
        }


DRIFT = {
    "member": [
        ("cache-group-service", "cache-group", "=active", "=failed", "failed"),
        ("cache-group", STATUS, '"members": "', '"members": "0', "others"),
        ("cache-group", STATUS, '"1b4e28ba"', "null", "not the group"),
        ("cache-group", STATUS, "HTTP 204", "HTTP 421", "HTTP 421"),
        ("cache-group", STATUS, "HTTP 200", "HTTP 403", "HTTP 403"),
        ("cache-group", STATUS, "HTTP 421", "HTTP 204", "HTTP 204"),
        ("cache-group", STATUS, "/cache/0", "/cache/9", "/cache/9"),
    ],
}
