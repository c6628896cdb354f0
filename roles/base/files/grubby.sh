wanted=/etc/rackwright/kernel-arguments
given=/var/lib/rackwright/kernel-arguments
if [ -s "$given" ]; then grubby --update-kernel=ALL --remove-args="$(cat "$given")"; fi
rm -f "$given"
if [ -s "$wanted" ]; then
    grubby --update-kernel=ALL --args="$(cat "$wanted")"
    cp "$wanted" "$given"
fi
