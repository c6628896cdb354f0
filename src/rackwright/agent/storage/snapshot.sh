#!/bin/bash
# Clones every volume, which copies metadata and no data, and removes the clones that are too old.
set -euo pipefail
shopt -s nullglob
named() { date -u +%Y%m%dT%H%M%SZ "$@"; }

juicefs mount -d --no-agent --no-usage-report --no-syslog --no-bgjob --backup-meta=0 \
    --cache-size=0 --log=/work/log "$METADATA" /store
trap 'cd / && juicefs umount /store' EXIT
cd /store
mkdir -p volumes
mkdir -p -m 700 snapshots
stamp=$(named) oldest=$(named -d "$KEEP_SECONDS seconds ago")
juicefs clone --preserve volumes "snapshots/$stamp"
for old in snapshots/????????T??????Z; do
    [[ ! ${old#*/} < $oldest ]] || juicefs rmr --skip-trash "$old"
done
echo "saved $stamp"
