#!/bin/sh
# Sets top-level keys of NVIDIA's container runtime, and keeps the rest of its configuration.
# Usage: runtime_settings.sh FOLDER "KEY = VALUE"...
set -eu
cd "$1"
shift
touch config.toml
for setting in "$@"; do
    if ! grep -qx "$setting" config.toml; then
        { echo "$setting" && sed "/^[[:space:]]*${setting%% *}[[:space:]]*=/d" config.toml; } >config.draft
        mv config.draft config.toml
    fi
done
# The containerd role keeps the settings from now on.
touch rackwright
