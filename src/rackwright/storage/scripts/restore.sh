#!/bin/bash
# Loads the backup in the pod's work folder. JuiceFS refuses a database that holds anything.
set -euo pipefail
juicefs load --no-agent "$METADATA" /work/metadata.json.gz 2>&1 | tail -n 1
# The nodes see this folder's name, and drop what they have cached.
juicefs quota set "$METADATA" --create --path "/restores/$(date -u +%Y%m%dT%H%M%SZ)" --inodes 1 >/dev/null 2>&1
juicefs config "$METADATA" --bucket "$BUCKET" --force >/dev/null 2>&1
bash /rackwright/prepare.sh >/dev/null
echo "restored $(cat /work/chosen)"
