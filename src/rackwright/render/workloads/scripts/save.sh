#!/rackwright-tools/busybox sh
# Pushes what has changed in a dev machine's root as new layers on its image. It needs no privilege.
# Usage: save BASE TARGET
set -euo pipefail
tools=/rackwright-tools
if [ ! -d $tools/bin ]; then mkdir $tools/bin && $tools/busybox --install -s $tools/bin; fi
export PATH=$tools/bin LC_ALL=C

# Each path with the time of its last change, which a package's own dates do not hide.
list() {
    find / -xdev \( -path /tmp/\* -o -path /run/\* -o -path /etc/ssh/ssh_host_\* \
        -o -name .rackwright-save.\* -o -type s \) -prune -o -exec stat -c '%Z:%s %n' {} + |
        awk 'NR == FNR { mounted[$2]; next } !(substr($0, index($0, " ") + 1) in mounted)' /proc/mounts - |
        sort
}
not_in() { awk 'NR == FNR { known[$0]; next } !($0 in known)' "$1" "$2"; }
paths() { cut -d ' ' -f 2- | cut -c 2-; }
if [ "$1" = --list ]; then list && exit; fi

base=$1 target=$2
# In scratch space a copy of the changes could pass the limit, and the pod would be evicted unsaved.
work=$(mktemp -d "$HOME/.rackwright-save.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
list >after
not_in $tools/before after | paths >changed
paths <$tools/before >were
paths <after >are
mkdir removed
not_in are were | while IFS= read -r path; do
    folder=$(dirname "$path")
    if [ -d "/$folder" ] && [ ! -L "/$folder" ]; then
        mkdir -p "removed/$folder" && : >"removed/$folder/.wh.$(basename "$path")"
    fi
done
(cd removed && find . -type f | cut -c 3-) >marks
layers=
for layer in removed:marks /:changed; do
    names=${layer#*:}
    if [ -s "$names" ]; then
        # Not every busybox's tar reads a list. So archives are joined, without their end marks.
        part='set -o pipefail; tar -c --no-recursion --numeric-owner -C "$0" -- "$@" | head -c -1024'
        tr '\n' '\0' <"$names" | xargs -0 sh -c "$part" "${layer%:*}" >"$names.tar"
        head -c 1024 /dev/zero >>"$names.tar"
        layers="$layers --new_layer=$names.tar"
    fi
done
export DOCKER_CONFIG=/run/rackwright-registry
crane="$tools/crane --platform=linux/$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')"
# The fleet's authority is trusted beside the image's own.
{ cat "${SSL_CERT_FILE:-/dev/null}" || true; echo; cat /rackwright/ca.crt; } >trusted
export SSL_CERT_FILE="$work/trusted"
if [ -n "$layers" ]; then
    $crane append --base="$base" --new_tag="$target" $layers
else
    $crane copy "$base" "$target"
fi
