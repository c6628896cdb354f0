#!/bin/bash
# Writes the metadata to the pod's work folder.
set -euo pipefail
juicefs dump --no-agent --fast "$METADATA" /work/metadata.json.gz
gzip --test /work/metadata.json.gz
