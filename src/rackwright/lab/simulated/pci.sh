#!/bin/sh
# SIMULATED lspci and setpci: one bridge, whose ACS is on again after each boot.
off=/run/simulated-acs-off
case "${0##*/} $*" in
lspci*)
    echo "0000:16:00.0 PCI bridge [0604]: Simulated switch [1000:c030]"
    case $* in *-vvv*) [ -e $off ] && printf '\t\tACSCtl:\tSrcValid- TransBlk-\n' || printf '\t\tACSCtl:\tSrcValid+ TransBlk-\n' ;; esac
    ;;
*=0000) touch $off ;;
*=*) rm -f $off ;;
*) [ -e $off ] && echo 0000 || echo 001d ;;
esac
