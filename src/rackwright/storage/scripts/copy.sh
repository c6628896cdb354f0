#!/bin/bash
# Copies a folder, then compares every byte. Usage: copy.sh FROM MOUNT TO ORIGIN MEGABITS yes|no
set -euo pipefail
from=$1 mount=$2 to=$3 origin=$4 megabits=$5 overwrite=$6 mark=$3/.rackwright-copy
fail() { echo "$*" && exit 1; }

mountpoint -q "$mount" || fail "$mount is not mounted"
[[ -d $from && $(ls -A "$from") ]] || fail "$from is no folder with anything in it. Is it mounted?"
case $(realpath -m "$to")/ in "$(realpath "$from")"/*) fail "$to is inside $from" ;; esac
# A tenant's link must not lead the copy out of the tenant's volume.
[[ $(realpath -m "$to") == "$to" ]] || fail "$to goes through a link"
if [[ -e $to && $(ls -A "$to") && $overwrite != yes && $(cat "$mark" 2>/dev/null) != "$origin" ]]; then
    fail "$to holds files already. To replace those that differ, pass --overwrite"
fi
mkdir -p "$to"
link=$(find "$to" -type l -printf '%P\0' | while read -rd '' name; do
    [[ -L $from/$name || ! -e $from/$name ]] || echo "$name"
done)
[[ -z $link ]] || fail "${link%%$'\n'*} is a link there, and none here. Remove it first"
# A copy that was stopped has left the files that it was writing.
[[ ! -e $mark ]] || find "$to" -type f -name '.jfs.*.tmp.[0-9]*' -delete
rm -f "$mark" && echo "$origin" >"$mark"

run() {
    juicefs sync --no-agent --no-color --dirs --links --perms --bwlimit "$megabits" "$@" "$from/" "$to/" >/tmp/sync.$$ 2>&1 &
    while kill -0 $! 2>/dev/null; do
        echo "$stage $(df --block-size=1 --output=used "$to" | tail -n 1)"
        timeout 5 tail --pid=$! -s 0.1 -f /dev/null || true
    done
    wait $! || { tail -n 3 /tmp/sync.$$ && rm /tmp/sync.$$ && exit 1; }
    grep 'Found: ' /tmp/sync.$$ | tail -n 1
    rm /tmp/sync.$$
}
stage=copying run --update
# What is read back has to come from the store. Only the host's root may ask for that.
juicefs warmup --evict "$to" >/dev/null 2>&1 || true
stage=comparing run --check-all --check-new --check-change
rm "$mark"
