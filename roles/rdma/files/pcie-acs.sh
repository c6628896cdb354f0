#!/bin/sh
# Written by Rackwright. Firmware and the kernel turn ACS on again at every boot.
set -eu
bridges=$(lspci -D -d ::0604)
for bridge in $(echo "$bridges" | cut -d' ' -f1); do
    if setpci -s "$bridge" ECAP_ACS+0x6.w >/dev/null 2>&1; then
        setpci -s "$bridge" ECAP_ACS+0x6.w=0000
    fi
done
