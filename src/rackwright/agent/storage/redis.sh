#!/bin/sh
# The old Redis's part in a migration. Usage: redis.sh state|undo|quiet|seal
# It is sealed by renaming the file system's settings, so that no client can mount it again.
set -eu
ask() { REDISCLI_AUTH=$META_PASSWORD redis-cli -e --raw -h "$REDIS_HOST" -n 1 "$@"; }
fail() { echo "$@" && exit 1; }
info() { ask info "$1" | tr -d '\r' | sed -n "s/^$2://p"; }
writes() { echo "$(info server run_id) $(($(info persistence rdb_changes_since_last_save) + $1))"; }
unseal() { ask config set min-replicas-to-write 0 >/dev/null && ask rename sealed-setting setting >/dev/null; }

tries=0
until [ "$(ask ping 2>&1)" = PONG ]; do
    [ $((tries += 1)) -lt 300 ] || fail "Redis does not answer: $(ask ping 2>&1)"
    sleep 1
done
sealed=$(ask exists sealed-setting)

case $1 in
state)
    if [ "$(cat /work/tables)" != 0 ]; then
        [ "$sealed" = 1 ] || fail "PostgreSQL holds a file system that did not come from this migration."
        echo copied && exit
    fi
    [ "$sealed" = 0 ] || unseal
    [ "$(ask exists setting)" = 1 ] || fail "Redis holds no file system. Run 'rackwright up' or 'rackwright storage restore' first."
    ! ask info keyspace | grep '^db' | grep -qv '^db1:' || fail "Redis holds other databases too, which would stop with it."
    echo pending
    ;;
undo)
    [ "$sealed" = 0 ] || fail "The copy is checked, and PostgreSQL may have taken over. Run the migration again to finish it."
    echo pending
    ;;
quiet)
    # The session of a client that was killed lasts another minute.
    tries=0
    while live=$(ask zrangebyscore allSessions "$(date +%s)" +inf) && [ -n "$live" ]; do
        if [ $((tries += 1)) -gt "${QUIET_SECONDS:-90}" ]; then
            hosts=$(for id in $live; do ask hget sessionInfos "$id" | sed 's/.*"HostName":"\([^"]*\)".*/\1/'; done)
            fail "These still have the store mounted: $(echo "$hosts" | sort -u | tr '\n' ' ')"
        fi
        sleep 1
    done
    writes 1 >/work/writes
    ;;
seal)
    ask rename setting sealed-setting >/dev/null
    ask config set min-replicas-to-write 1 >/dev/null
    if [ "$(writes 0)" != "$(cat /work/writes)" ]; then
        unseal
        fail "Redis was written to or restarted during the copy, so the copy is not used."
    fi
    ;;
esac
