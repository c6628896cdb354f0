#!/bin/sh
# Moves backups between the pod's work folder and the buckets. Usage: transfer.sh backup|offsite|fetch
set -eu
export RCLONE_CONFIG=/dev/null
dump=/work/metadata.json.gz stamp=$(date -u +%Y%m%dT%H%M%SZ)

# Makes `backups:` the folder of a bucket that holds them. File names are data too, so the backups
# of an encrypted file system are encrypted, with its key and passphrase.
backups_in() {
    export RCLONE_CONFIG_BACKUPS_REMOTE="$1/$NAME-backups" RCLONE_CONFIG_BACKUPS_TYPE=alias
    if [ -e /rackwright-keys/key.pem ]; then
        RCLONE_CONFIG_BACKUPS_PASSWORD=$({ tr -d '\r\n' </rackwright-keys/key.pem && printenv JFS_RSA_PASSPHRASE; } | sha256sum | rclone obscure -)
        export RCLONE_CONFIG_BACKUPS_PASSWORD RCLONE_CONFIG_BACKUPS_TYPE=crypt RCLONE_CONFIG_BACKUPS_FILENAME_ENCRYPTION=off
    fi
}

keep() {
    backups_in "$1"
    rclone copyto "$dump" "backups:$stamp.json.gz"
    rclone delete --use-server-modtime --min-age "${KEEP_SECONDS}s" --exclude "$stamp.json.gz" backups:
    echo "saved $stamp"
}

export RCLONE_CONFIG_STORE_ACCESS_KEY_ID="$MINIO_ACCESS_KEY" RCLONE_CONFIG_STORE_SECRET_ACCESS_KEY="$MINIO_SECRET_KEY"
store=store:${BUCKET##*/}
case $1 in
backup) keep "$store" ;;
offsite)
    # The blocks first, so that a backup there never names one that is missing. Nothing is deleted
    # there, or emptying this bucket would empty that one.
    rclone copy --checksum --transfers 32 "$store/$NAME" "offsite:${OFFSITE##*/}/$NAME"
    keep "offsite:${OFFSITE##*/}"
    ;;
fetch)
    backups_in "$store"
    found=$(rclone lsf --files-only backups: | sed 's/[.]json[.]gz$//' | sort)
    chosen=${BACKUP:-$(echo "$found" | tail -n 1)}
    if [ -z "$chosen" ] || ! echo "$found" | grep -qxF "$chosen"; then
        echo "There is no such backup. The newest in $BUCKET:" "$(echo "${found:-none}" | tail -n 10 | tr '\n' ' ')"
        exit 1
    fi
    rclone copyto "backups:$chosen.json.gz" "$dump"
    echo "$chosen" >/work/chosen
    ;;
esac
