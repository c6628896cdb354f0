#!/bin/sh
# Tells the cluster's monitoring how training goes. Call it from one rank.
#   report step N              steps done so far
#   report checkpoint SECONDS  how long the last checkpoint took
set -eu
case ${1:-}:${2:-} in
*: | *:*[!0-9.]* | *:.* | *:*.*.*) metric= ;;
step:*) metric=rackwright_training_steps ;;
checkpoint:*) metric=rackwright_checkpoint_seconds ;;
*) metric= ;;
esac
if [ -z "$metric" ]; then
    echo "usage: report step N | report checkpoint SECONDS" >&2
    exit 2
fi
cd /run/rackwright-metrics 2>/dev/null || exit 0 # not a training job
echo "$metric $2" >".$$" && mv ".$$" "$1.value"
cat ./*.value >".$$" && mv ".$$" metrics.txt
