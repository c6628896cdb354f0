#!/bin/sh
# Clients that outlive their metadata leave a few keys in the new Redis, and no backup loads over
# those. A database that has a file system's settings or its root is left alone.
set -eu
REDISCLI_AUTH=$META_PASSWORD redis-cli -e -u "$METADATA" eval \
    "if redis.call('exists', 'setting', 'i1') == 0 then redis.call('flushdb') end" 0
