#!/bin/sh
# SIMULATED dcb, tc and sensors. A veth has no PFC or ECN hardware, so a request is only written
# down and shown back. The fans and supplies are an SN2700's, and /run/simulated-sensors replaces them.
log=/run/simulated-offload.log
last() { grep -s "^$1" $log | tail -n 1; }
case "${0##*/} $*" in
"dcb --json pfc show dev "*)
    asked=$(last "dcb pfc set dev $5 ")
    for priority in 0 1 2 3 4 5 6 7; do
        case "$asked " in *" $priority:on "*) list=$list,true ;; *) list=$list,false ;; esac
    done
    echo "{\"pfc_cap\":8,\"prio_pfc\":[${list#,}]}"
    ;;
"tc -json qdisc show dev "*)
    last "tc qdisc replace dev $5 parent [0-9:]* red " | awk '
        { for (n = 1; n <= NF; n++) after[$n] = $(n + 1) }
        END {
            red = "{\"kind\":\"red\",\"parent\":\"%s\",\"options\":{\"min\":%d,\"max\":%d,\"ecn\":%s}}"
            is_ecn = "ecn" in after ? "true" : "false"
            print "[" (NR ? sprintf(red, after["parent"], after["min"] * 1024, after["max"] * 1024, is_ecn) : "") "]"
        }'
    ;;
"sensors "*)
    cat /run/simulated-sensors 2>/dev/null && exit
    printf 'mlxsw-pci-0300\nAdapter: PCI adapter\n'
    printf 'fan%d:        12600 RPM\n' 1 2 3 4 5 6 7 8
    printf '\ndps460-i2c-10-%d\nAdapter: i2c-1-mux (chan_id 0)\nvin:         +230.00 V\nfan1:        1800 RPM\n' 58 59
    ;;
*) echo "${0##*/} $*" >>$log ;;
esac
