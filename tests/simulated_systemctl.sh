#!/bin/bash
# A simulated systemctl and systemd-run, for nodes without systemd. It really starts and stops a
# unit's program, and restarts none by itself.
words=()
for word; do
    case $word in
    --unit=*) unit=${word#*=} ;;
    --working-directory=*) cd "${word#*=}" ;;
    -*) ;;
    *) words+=("$word") ;;
    esac
done
: "${unit:=${words[1]%.service}}"
pid=/run/units/$unit file=/etc/systemd/system/$unit.service enabled=/etc/systemd/enabled/$unit
mkdir -p /run/units /etc/systemd/enabled

is_active() { [ -e "$pid" ] && kill -0 "$(<"$pid")" 2>/dev/null; }
start() {
    echo "$unit" >>/var/log/starts
    set -m
    env -i PATH="$PATH" HOME=/root "$@" >>"/var/log/$unit" 2>&1 </dev/null &
    echo $! >"$pid"
    disown
}
stop() {
    [ -e "$pid" ] || return 0
    kill "$(<"$pid")" 2>/dev/null
    for _ in $(seq 450); do is_active && sleep 0.1; done
    kill -KILL -- "-$(<"$pid")" 2>/dev/null
    rm "$pid"
    $(sed -n 's/^ExecStopPost=-//p' "$file") 2>/dev/null
    return 0
}

[[ $0 != *systemd-run ]] || { start "${words[@]}" && exit; }
case ${words[0]} in
show)
    is_active && echo ActiveState=active || echo ActiveState=inactive
    [ -e "$enabled" ] && echo UnitFileState=enabled || echo UnitFileState=disabled
    ;;
is-active) is_active ;;
enable) touch "$enabled" ;;
disable) rm -f "$enabled" && stop ;;
stop) stop ;;
restart) stop && start $(sed -n 's/^ExecStart=//p' "$file") ;;
*) exit 1 ;;
esac
