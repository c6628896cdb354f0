#!/bin/sh
# SIMULATED dcb. A veth has no PFC hardware, so the settings are only kept, and shown back.
mkdir -p /run/simulated-dcb
cd /run/simulated-dcb || exit
if [ "$1" = --json ]; then
    [ -e "/sys/class/net/$5" ] || { echo "Attribute read: No such device" >&2; exit 1; }
    [ -e "$2.$5" ] || { [ "$2" = app ] && echo '{}' || echo '{"prio_pfc":[]}'; exit; }
    exec cat "$2.$5"
fi
table=$1 port=$4 list=
shift 5
if [ "$table" = app ]; then
    for pair in "$@"; do list="$list,[${pair%:*},${pair#*:}]"; done
    echo "{\"dscp_prio\":[${list#,}]}" >"app.$port"
else
    for priority in 0 1 2 3 4 5 6 7; do
        case " $* " in *" $priority:on "*) list="$list,true" ;; *) list="$list,false" ;; esac
    done
    echo "{\"pfc_cap\":8,\"prio_pfc\":[${list#,}]}" >"pfc.$port"
fi
