#!/bin/sh
# SIMULATED kernel modules and dkms. A module is a version in a file; loading it copies that to sysfs.
known=/usr/share/simulated-modules
case "${0##*/} $1" in
"modinfo -F") cat "$known/$3" ;;
"dkms status") echo "nvidia/1.0, $(uname -r), x86_64: installed" ;;
dkms*) echo "$*" >>/var/log/simulated-dkms ;;
*" load") [ -e "/sys/module/$2" ] || { mkdir "/sys/module/$2" && cp "$known/$2" "/sys/module/$2/version"; } ;;
*" unload") rm -rf "/sys/module/$2" ;;
esac
