#!/bin/bash
# Administers the metadata database, as its superuser. Usage: database.sh ready|stage|publish
# A backup is loaded into a database of its own, which takes the place of the clients' only when it
# is whole, and only if theirs is empty.
set -euo pipefail
sql() { psql --no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 "$@"; }

# JuiceFS makes these columns signed, and would refuse an owner such as NFS's nobody, 4294967294.
widen_owners() {
    sql --dbname=template1 <<'SQL'
SELECT NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'widen_owners') AS missing \gset
\if :missing
BEGIN;
CREATE SCHEMA rackwright;
CREATE FUNCTION rackwright.widen_owners() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
    IF EXISTS (SELECT FROM pg_event_trigger_ddl_commands() WHERE object_identity = 'public.jfs_node') THEN
        ALTER TABLE public.jfs_node ALTER uid TYPE bigint, ALTER gid TYPE bigint, ALTER rdev TYPE bigint;
    END IF;
END $$;
CREATE EVENT TRIGGER widen_owners ON ddl_command_end WHEN TAG IN ('CREATE TABLE')
    EXECUTE FUNCTION rackwright.widen_owners();
COMMIT;
\endif
SQL
}

ready() {
    local said deadline=$((SECONDS + 480))
    until said=$(sql --command='SELECT NOT pg_is_in_recovery()' 2>&1) && [[ $said == t ]]; do
        ((SECONDS < deadline)) || {
            echo "The metadata database has no primary: $said"
            echo "See the pods in rackwright-central. If every member's disk is lost, run: rackwright storage restore"
            exit 1
        }
        sleep 1
    done
    widen_owners
    sql <<'SQL'
SET log_min_error_statement = panic;
SELECT 'CREATE ROLE juicefs LOGIN' WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'juicefs') \gexec
\getenv password META_PASSWORD
ALTER ROLE juicefs PASSWORD :'password';
SELECT 'CREATE DATABASE juicefs OWNER juicefs' WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'juicefs') \gexec
SQL
}

tables() { sql --dbname=juicefs --command='SELECT count(*) FROM pg_stat_user_tables'; }

require_empty() {
    [[ $(tables) == 0 ]] || { echo "The metadata database holds a file system, and is left as it is." && exit 1; }
}

# `juicefs load` counts on from the highest number that is still in use. The numbers of deleted
# files and blocks would be given out again, while caches and pending deletions still name them.
keep_counters() {
    local head pair value
    head=$(gzip -dc /work/metadata.json.gz | sed -n '/^  "Counters": {/,/}/p; /^  "FSTree"/q' || true)
    for pair in nextInodes:nextInode nextChunk:nextChunk nextSession:nextSession nextTrash:nextTrash; do
        value=$(sed -n "s/.*\"${pair%:*}\": \([0-9]*\).*/\1/p" <<<"$head")
        [[ $value ]] || { echo "The dump has no counter ${pair%:*}." && exit 1; }
        sql --dbname=staging --command="UPDATE jfs_counter SET value = greatest(value, $value) WHERE name = '${pair#*:}'"
    done
}

case $1 in
ready)
    ready
    tables >/work/tables
    ;;
stage)
    ready
    require_empty
    date +%s >/work/empty-since
    sql --command='SET client_min_messages = warning' --command='DROP DATABASE IF EXISTS staging WITH (FORCE)' \
        --command='CREATE DATABASE staging OWNER juicefs'
    ;;
publish)
    keep_counters
    sql --dbname=staging --command=ANALYZE
    # A client that outlived the old metadata ends when it next looks and finds none.
    while (($(date +%s) < $(cat /work/empty-since) + ${EMPTY_SECONDS:-0})); do sleep 1; done
    require_empty
    sql --command='DROP DATABASE juicefs WITH (FORCE)' --command='ALTER DATABASE staging RENAME TO juicefs'
    echo "loaded $(cat /work/chosen)"
    ;;
esac
