#!/bin/sh
# SIMULATED Ascend driver installer, npu-smi and hccn_tool.
driver=/usr/local/Ascend/driver
save() {
    touch /etc/hccn.conf
    sed -i "/^$1=/d" /etc/hccn.conf
    echo "$1=$2" >>/etc/hccn.conf
}
case "${0##*/} $3 $4" in
npu-smi*)
    echo "NPU ID    Chip ID    Chip Logic ID    Chip Name"
    count=$(sed 's/.*"gpus": \([0-9]*\).*/\1/' /dev/simulated-hardware.json)
    for npu in $(seq 0 $((count - 1))); do
        printf '%s    0    %s    Ascend 910B3\n%s    1    -    Mcu\n' "$npu" "$npu" "$npu"
    done
    ;;
"hccn_tool -ip -s") save "address_$2" "$6" && save "netmask_$2" "$8" ;;
"hccn_tool -ip -g") sed -n "s/^address_$2=/ipaddr:/p" /etc/hccn.conf ;;
"hccn_tool -link -g") echo "link status: UP" ;;
hccn_tool*) save "${3#-}_$2" "$6" ;;
*)
    install -D "$0" $driver/tools/hccn_tool
    install "$0" /usr/local/bin/npu-smi
    echo Version=24.1.0 >$driver/version.info
    ;;
esac
