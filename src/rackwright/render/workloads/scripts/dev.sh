#!/bin/sh
# A dev machine's first program. Both servers listen on loopback alone, so the only way in is
# through the Kubernetes API, with the right to enter this namespace's pods.
set -eu
tools=/rackwright-tools
mkdir -p "$HOME" /run/rackwright
/rackwright/save --list >$tools/before
if [ -n "$RACKWRIGHT_KEYS" ]; then
    echo "$RACKWRIGHT_KEYS" | /rackwright/sshd 127.0.0.1 || echo "There will be no SSH." >&2
fi
cd "$HOME"
# If the web shell dies, the container must not, or its root would be lost.
(while :; do
    $tools/ttyd --interface 127.0.0.1 --port 7681 --writable --check-origin \
        "$(command -v bash || command -v sh)" || sleep 5
done) &
touch /run/rackwright/ready
exec $tools/busybox sleep 2147483647
