#!/bin/bash
# Formats the file system unless it exists, then gives each folder in /rackwright/quotas its limits.
set -euo pipefail

format() {
    local status tries=0 key=()
    until status=$(juicefs status "$METADATA" 2>&1); do
        case $status in *"not formatted"*) status= && break ;; esac
        ((++tries < 40)) || { tail -n 3 <<<"$status" && exit 1; }
        sleep 3
    done
    if [[ $status && $status != *"\"Bucket\": \"$BUCKET\""* ]]; then
        echo "The file system's data is not in $BUCKET but in$(grep '"Bucket"' <<<"$status" | cut -d: -f2-)"
        echo "and it is left as it is. If the objects have moved, run: juicefs config --bucket"
        exit 1
    fi
    [[ ! -e /rackwright-keys/key.pem ]] || key=(--encrypt-rsa-key=/rackwright-keys/key.pem)
    # The keys come from the environment, so the metadata and its backups do not hold them.
    juicefs format --no-agent --storage=minio --bucket="$BUCKET" --trash-days="$TRASH_DAYS" \
        --hash-prefix --enable-acl "${key[@]}" "$METADATA" "$NAME" 2>&1 | tail -n 3 || {
        echo "If the bucket has data and the metadata is lost, run: rackwright storage restore"
        exit 1
    }
    # A format leaves this setting alone in a file system that exists.
    said=$(juicefs config "$METADATA" --enable-acl --force 2>&1) || { tail -n 3 <<<"$said" && exit 1; }
}

if [[ $EDITION == enterprise ]]; then
    python3 /rackwright/log_in.py
    METADATA=$NAME
else
    format
fi
umask 0
while read -r folder size files; do
    said=$(juicefs quota set "$METADATA" --create --path "/$folder" --capacity "$size" --inodes "$files" 2>&1) ||
        { tail -n 3 <<<"$said" && exit 1; }
done </rackwright/quotas
