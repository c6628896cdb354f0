#!/bin/sh
# Written by Rackwright: configures lab-compute-leaf-001. It can be run again on a live switch.
set -eu
put() { (umask 077 && cat >"$1.new") && chmod "$2" "$1.new" && mv "$1.new" "$1"; }

put /usr/local/sbin/rackwright-ports 755 <<'END'
#!/bin/sh
# Written by Rackwright: the kernel's part of lab-compute-leaf-001. It runs at boot, before FRR.
set -eu
exists() { ip link show dev "$1" >/dev/null 2>&1; }
# A new port has its name only once udev has seen it.
settle() { udevadm settle --timeout 60 2>/dev/null || true; }
settle

sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
# RoCE flows between two hosts differ only by UDP source port, so ECMP has to hash on ports.
sysctl -qw net.ipv4.fib_multipath_hash_policy=1
sysctl -qw net.ipv4.conf.all.rp_filter=2
# Otherwise routing takes a new priority from the ToS bits, in the ASIC too, and RoCE turns lossy.
sysctl -qw net.ipv4.ip_forward_update_priority=0

# split NAME COUNT, where 0 is a whole port
split() {
    parts=0
    while exists "$1s$parts"; do parts=$((parts + 1)); done
    [ "$parts" != "$2" ] || return 0
    [ "$parts" = 0 ] || { devlink port unsplit "$1s0"; settle; }
    [ "$2" = 0 ] || ! exists "$1" || { devlink port split "$1" count "$2"; settle; }
}

# port NAME SPEED_IN_MBPS [MASTER]
missing=
port() {
    exists "$1" || split "$1" 0
    exists "$1" || { missing="$missing $1"; return; }
    negotiate=off
    [ "$2" -gt 1000 ] || negotiate=on  # 1000BASE-T has no link without it
    ethtool "$1" | grep -q "Speed: $2Mb/s" || ethtool -s "$1" speed "$2" autoneg $negotiate
    if [ $# = 3 ]; then ip link set "$1" master "$3"; else ip link set "$1" nomaster; fi
    ip link set "$1" mtu 9216 up
}

# The ingress pools share what the CPU's pool leaves: a tenth for lossy traffic (0) and the rest for
# RoCE (1). RoCE's egress pool (5) has no limit, so that a full buffer pauses and never drops.
shared=
pools() {
    asic=pci/$(ethtool -i "$1" | sed -n 's/^bus-info: //p')
    shared=$(devlink sb show "$asic" | sed -n 's/.* size \([0-9]*\) .*/\1/p')
    [ -n "$shared" ] || { echo "$asic has no shared buffer, so RoCE cannot be lossless" >&2; exit 1; }
    tenth=$(((shared - 256000) / 10))
    devlink sb pool set "$asic" pool 0 size $tenth thtype dynamic
    devlink sb pool set "$asic" pool 1 size $((9 * tenth)) thtype dynamic
    devlink sb pool set "$asic" pool 5 size "$shared" thtype static
}

# lossless NAME HEADROOM_IN_BYTES
lossless() {
    exists "$1" || return 0
    dcb app replace dev "$1" dscp-prio 26:3 48:6
    # A packet leaves with the highest DSCP that maps to its priority, so an old entry has to go.
    for entry in $(dcb -N app show dev "$1" dscp-prio); do
        case $entry in dscp-prio | 26:3 | 48:6) ;; *) dcb app del dev "$1" dscp-prio "$entry" ;; esac
    done
    # Band 1 is strict and carries congestion notices. Band 2 carries RoCE, and marks with ECN.
    tc qdisc replace dev "$1" root handle 1: ets bands 3 strict 1 quanta 5000 5000 priomap 2 2 2 1 2 2 0 2
    tc qdisc replace dev "$1" parent 1:2 red limit 6000kb avpkt 4096 burst 376 min 150kb max 1500kb probability 1.0 ecn
    if ethtool -i "$1" | grep -q '^driver: mlxsw_spectrum'; then
        [ -n "$shared" ] || pools "$1"
        # RoCE has ingress buffer 1, and band 2 is traffic class 6. A threshold of 10 lets a
        # buffer take as much as is still free in its pool.
        devlink sb port pool set "$1" pool 1 th 16
        devlink sb tc bind set "$1" tc 1 type ingress pool 1 th 10
        devlink sb port pool set "$1" pool 5 th "$shared"
        devlink sb tc bind set "$1" tc 6 type egress pool 5 th "$shared"
        dcb buffer set dev "$1" prio-buffer all:0 3:1 buffer-size all:0 "1:$2"
    fi
    dcb pfc set dev "$1" prio-pfc all:off 3:on
}

port swp1 10000
lossless swp1 71680
port swp2 10000
lossless swp2 71680
port swp5 10000
lossless swp5 71680
port swp6 10000
lossless swp6 71680
port swp7 10000
lossless swp7 71680
port swp8 10000
lossless swp8 71680
[ -z "$missing" ] || { echo "This switch lacks ports that the plan uses:$missing" >&2; exit 1; }
END
put /etc/frr/frr.conf 640 <<'END'
! Written by Rackwright. Change the spec, not this file.
frr defaults datacenter
hostname lab-compute-leaf-001
service integrated-vtysh-config
!
ip route 198.18.0.64/26 blackhole
ip route 198.18.0.0/29 blackhole
ip route 198.18.0.64/28 198.18.0.1
ip route 198.18.0.80/28 198.18.0.3
!
interface lo
 ip address 198.18.0.32/32
exit
!
interface swp1
 description lab-gpu-001:enp24s0np0
 ip address 198.18.0.0/31
exit
!
interface swp2
 description lab-gpu-002:enp24s0np0
 ip address 198.18.0.2/31
exit
!
interface swp5
 description lab-compute-spine-001:swp1
exit
!
interface swp6
 description lab-compute-spine-002:swp1
exit
!
interface swp7
 description lab-compute-spine-001:swp5
exit
!
interface swp8
 description lab-compute-spine-002:swp5
exit
!
router bgp 4200000000
 bgp router-id 198.18.0.32
 bgp bestpath as-path multipath-relax
 neighbor FABRIC peer-group
 neighbor FABRIC remote-as external
 neighbor swp5 interface peer-group FABRIC
 neighbor swp6 interface peer-group FABRIC
 neighbor swp7 interface peer-group FABRIC
 neighbor swp8 interface peer-group FABRIC
 !
 address-family ipv4 unicast
  network 198.18.0.32/32
  network 198.18.0.64/26
  network 198.18.0.0/29
  maximum-paths 64
 exit-address-family
exit
END
put /etc/systemd/system/rackwright-ports.service 644 <<'END'
[Unit]
Description=Switch ports, QoS and forwarding
Before=frr.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/local/sbin/rackwright-ports

[Install]
WantedBy=multi-user.target
END
chown frr:frr /etc/frr/frr.conf

if [ "$(hostname)" != lab-compute-leaf-001 ]; then
    hostnamectl set-hostname lab-compute-leaf-001
    systemctl restart lldpd
fi
systemctl enable --quiet rackwright-ports frr lldpd
/usr/local/sbin/rackwright-ports
if grep -q '^bgpd=yes' /etc/frr/daemons && pidof -q bgpd; then
    /usr/lib/frr/frr-reload.py --reload --log-level error /etc/frr/frr.conf
else
    sed -i 's/^bgpd=no/bgpd=yes/' /etc/frr/daemons
    systemctl restart frr
fi

rm -f /etc/rackwright/switch-settings
# Write the manifest's files. One that has left the manifest gets the site's own version back.
site=/var/lib/rackwright/switch/site
wanted= changed=
need() {
    dpkg-query --show --showformat '${Status}' "$1" 2>/dev/null | grep -q 'ok installed' && return
    echo "the spec's settings need the package $1, which this switch lacks" >&2
    exit 1
}

# want PATH MODE, with the content on standard input
want() {
    wanted="$wanted $1 "
    if [ ! -e "$site$1.taken" ]; then
        (umask 077 && mkdir -p "$site${1%/*}")
        if [ -e "$1" ] || [ -L "$1" ]; then cp -a "$1" "$site$1"; fi
        : >"$site$1.taken"
    fi
    (umask 022 && mkdir -p "${1%/*}" && umask 077 && cat >"$1.new")
    chmod "$2" "$1.new"
    cmp -s "$1.new" "$1" || changed="$changed $1"
    mv "$1.new" "$1"
}

# prepend PATH LINE
prepend() {
    want "$1" 644 <<FILE
$2
$(grep -vxF "$2" "$1")
FILE
}

[ ! -e /etc/rackwright/switch-settings ] || . /etc/rackwright/switch-settings
for mark in $(find $site -name '*.taken' 2>/dev/null); do
    own=${mark%.taken} path=${own#"$site"}
    case $wanted in *" $path "*) continue ;; esac
    [ "$path" != /etc/rackwright/acl.nft ] || { systemctl disable --quiet rackwright-acl || true; }
    if [ -e "$own" ] || [ -L "$own" ]; then mv "$own" "$path"; else rm -f "$path"; fi
    rm "$mark"
    changed="$changed $path"
done

if [ -e /etc/rackwright/acl.nft ]; then
    nft -f /etc/rackwright/acl.nft
    systemctl enable --quiet rackwright-acl
fi
for path in $changed; do
    case $path in
    /etc/rackwright/acl.nft) [ -e "$path" ] || nft delete table inet rackwright 2>/dev/null || true ;;
    /etc/chrony/*) systemctl restart chrony ;;
    /etc/rsyslog.d/*) systemctl restart rsyslog ;;
    /etc/ssh/*) systemctl try-reload-or-restart ssh ;;
    /etc/snmp/*)
        # snmpd saves its users when it stops, and a saved password goes before a new one.
        systemctl stop snmpd
        [ ! -e /var/lib/snmp/snmpd.conf ] || for user in $(sed -n 's/^createUser \([^ ]*\).*/\1/p' "$path"); do
            sed -i "/^usmUser .* \"$user\" /d" /var/lib/snmp/snmpd.conf
        done
        systemctl start snmpd
        ;;
    esac
done
