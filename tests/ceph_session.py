"""Runs `ceph` commands over one connection, since the command itself takes long to start.

It runs in the Debian root, with Ceph's own parser. Each line of its input is a command's words in
JSON, and each line of its output has the status, the output and the message.
"""

import json
import sys

import rados
from ceph_argparse import json_command, parse_json_funcsigs, validate_command


def serve(cluster):
    known = {}
    for line in sys.stdin:
        words, options = json.loads(line)
        command = known and validate_command(known, words)
        if not command:  # the manager adds its commands some time after the start
            described = json_command(cluster, prefix="get_command_descriptions")[1]
            known = parse_json_funcsigs(described.decode(), "cli")
            command = validate_command(known, words)
        status, out, said = 22, b"", "no such command"
        if command:
            target = command.pop("target", ("mon", ""))
            status, out, said = json_command(cluster, target=target, argdict=command | options)
        sys.stdout.write(json.dumps([status, out.decode(), said]) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    with rados.Rados(conffile="/etc/ceph/ceph.conf") as connection:
        serve(connection)
