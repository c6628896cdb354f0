#!/bin/sh
# The kernel refuses to unload a module that is in use, so this cannot pull a GPU from a job.
exec 2>&1
if [ "$1" = drained ]; then
    # The device plugin and exporters, which a drain leaves running, hold the GPUs open.
    systemctl stop kubelet kubepods.slice
    trap 'systemctl start kubelet' EXIT
fi
for unit in nvidia-dcgm nvidia-fabricmanager nvidia-persistenced; do
    systemctl --quiet is-active "$unit" && systemctl stop "$unit"
done
for module in nvidia_fs nvidia_peermem nvidia_uvm nvidia_drm nvidia_modeset nvidia nouveau; do
    modprobe --remove --quiet "$module"
done
modprobe nvidia
cat /proc/driver/nvidia/version
