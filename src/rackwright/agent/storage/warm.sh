#!/bin/bash
# Fills a node's cache from a pod, whose mount has a cap of its own. Usage: warm.sh FOLDER
set -euo pipefail
total=$(find "$1" -type f -printf '%s\n' | awk '{ sum += $1 } END { printf "%.0f", sum }')
echo "0 $total 0"
juicefs warmup --no-color "$1" 2>&1 | tail -n 1 >/tmp/said || { cat /tmp/said && exit 1; }
said=$(juicefs warmup --no-color --check "$1" 2>&1 | tail -n 1)
[[ $total == 0 || $said == *"(100.0%) cached"* ]] || { echo "$said" && exit 1; }
echo "$total $total 0"
