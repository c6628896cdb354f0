for module in $(dkms status | grep '^nvidia' | cut -d, -f1 | sort -u); do
    dkms build --force "$module"
    dkms install --force "$module"
done
