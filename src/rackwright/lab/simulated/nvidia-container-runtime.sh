#!/bin/sh
# SIMULATED nvidia-container-runtime: runc, after a hook has edited the bundle of a GPU container.
previous=
for word in "$@"; do
    if [ "$previous" = --bundle ] && grep -q NVIDIA_VISIBLE_DEVICES= "$word/config.json"; then
        /usr/libexec/nvidia-container-hook "$word/config.json" || exit
    fi
    previous=$word
done
exec runc "$@"
