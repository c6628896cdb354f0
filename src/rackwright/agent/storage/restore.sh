#!/bin/bash
# Loads the backup in the pod's work folder. JuiceFS refuses a database that holds anything.
set -euo pipefail
# A load numbers new slices on from the highest that it has seen. Those numbers were given out after
# the backup, and caches and the bucket still have their blocks. So the top folder is given a slice,
# which is not kept, with a number that comes from the clock and that no store has reached.
slice=$(($(date +%s) << 24))
chunks='"chunks": [{"index": 0, "slices": [{"id": '$slice', "size": 0, "len": 0}]}],'
gzip -dc /work/metadata.json.gz | sed '/^  "FSTree": {$/{n;s/$/'"$chunks"'/}' |
    juicefs load --no-agent "$METADATA" >/work/load.log 2>&1 || { tail -n 1 /work/load.log && exit 1; }
if ! grep -q "Loaded counters: .* NextChunk:$((slice + 1)) " /work/load.log; then
    echo "The loaded store would give out slice numbers again. Check this machine's clock."
    exit 1
fi
# The nodes see this folder's name, and free their caches of blocks that no file has any more.
juicefs quota set "$METADATA" --create --path "/restores/$(date -u +%Y%m%dT%H%M%SZ)" --inodes 1 >/dev/null 2>&1
juicefs config "$METADATA" --bucket "$BUCKET" --force >/dev/null 2>&1
bash /rackwright/prepare.sh >/dev/null
echo "restored $(cat /work/chosen)"
