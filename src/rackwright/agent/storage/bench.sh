#!/bin/bash
# Writes one node's part of a checkpoint. Usage: bench.sh MOUNT START WRITERS BYTES_EACH
# It prints when it began and when the last byte was safe, then removes what it wrote.
set -euo pipefail
mount=$1 start=$2 writers=$3 bytes=$4 pids=()
mountpoint -q "$mount" || { echo "$mount is not mounted" && exit 1; }
folder=$(mktemp -d "$mount/bench.XXXXXXXX")
trap 'juicefs rmr --skip-trash "$folder" >/dev/null 2>&1 || rm -rf "$folder"' EXIT

while (($(date +%s) < start)); do sleep 0.02; done
began=$(date +%s.%N)
for ((n = 0; n < writers; n++)); do
    # Random, since stores compress and deduplicate.
    dd if=/dev/urandom of="$folder/$n" bs=4M count="$bytes" iflag=count_bytes,fullblock conv=fsync status=none &
    pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid"; done
echo "$began $(date +%s.%N)"
