#!/bin/sh
# Moves a volume's old files to its next tier, or deletes them. Usage: age.sh SECONDS move|delete
set -eu
export RCLONE_CONFIG=/dev/null
# tar, rsync and cp -p give a new file an old modification time. No program can set its change time.
# The copy still gets the modification time, with the rest of its metadata.
export RCLONE_LOCAL_TIME_TYPE=ctime
if [ "$2" = delete ]; then
    rclone delete --verbose --links --min-age "$1s" /volume
else
    # A file goes only when its copy's checksum is right. One that is in the way gets a new name.
    rclone move --verbose --links --metadata --checksum --min-age "$1s" \
        --suffix ".$(date -u +%Y%m%dT%H%M%SZ)" /volume /older
fi
