#!/bin/bash
# Copies the metadata from Redis into the staging database, reads it back, and compares the two.
set -euo pipefail
quietly() { "$@" >/work/log 2>&1 || { tail -n 3 /work/log && exit 1; }; }

# Everything but what a load works out anew: counters, link counts, and files that are already deleted.
contents() {
    gzip -dc "$1" | sed -e '/^  "Counters": {/,/^  }/d' -e '/^  "Sustained": \[$/,/^  \]/d' \
        -e '/^  "Sustained":/d' -e '/^  "DelFiles": \[$/,/^  \]/d' -e '/^  "DelFiles":/d' \
        -e '/^ *"attr": /s/"nlink":[0-9]*,//'
}

# In PostgreSQL, JuiceFS holds a time as 64 bits of nanoseconds.
storable_times() { sed -E '/^ *"attr": /s/time":-?([0-9]{11,}|9[0-9]{9}),/time":9000000000,/g'; }

case $1 in
copy)
    quietly juicefs dump --no-agent --fast "$REDIS" /work/redis.json.gz
    gzip -dc /work/redis.json.gz | storable_times | gzip --fast >/work/metadata.json.gz
    quietly juicefs load --no-agent "$METADATA" /work/metadata.json.gz
    ;;
compare)
    quietly juicefs dump --no-agent --fast "$METADATA" /work/copy.json.gz
    gzip --test /work/metadata.json.gz /work/copy.json.gz
    if ! said=$(cmp <(contents /work/metadata.json.gz) <(contents /work/copy.json.gz) 2>&1); then
        for dump in metadata copy; do
            contents /work/$dump.json.gz | sed -n "${said##* }{s/^ */$dump: /;p;q}" | cut -c-400 || true
        done
        echo "PostgreSQL does not give back what Redis holds, so the copy is not used."
        exit 1
    fi
    contents /work/copy.json.gz | grep -c '^ *"attr": ' >/work/chosen
    ;;
esac
