#!/bin/sh
# SIMULATED dcb and tc. A veth has no PFC or ECN hardware, so the request is only written down.
echo "${0##*/} $*" >>/run/simulated-offload.log
