#!/bin/bash
# Prints `FOLDER BYTES FILES` for each folder that exists. Usage: usage.sh MOUNT FOLDER...
# JuiceFS answers for a folder's quota, so nothing has to be counted.
set -euo pipefail
mountpoint -q "$1" || { echo "$1 is not mounted" && exit 1; }
cd "$1"
shift
for folder; do
    [[ -d $folder ]] || continue
    read -r size blocks free files spare < <(stat --file-system --format='%S %b %f %c %d' "$folder")
    echo "$folder $((size * (blocks - free))) $((files - spare))"
done
