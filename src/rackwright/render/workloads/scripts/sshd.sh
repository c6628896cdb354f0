#!/bin/sh
# Starts an SSH server whose sessions have the container's environment.
# Usage: sshd ADDRESS, with the public keys that may log in on standard input.
set -eu
run=/run/rackwright
mkdir -p $run /run/sshd
cat >$run/authorized_keys
(umask 077 && export -p | grep -Ev '^(export|declare -x) (OLD)?PWD=' >$run/environment)

if [ ! -x /usr/sbin/sshd ]; then
    echo "This image has no SSH server, so one is being installed." >&2
    if command -v apt-get >/dev/null; then
        apt-get -qq update && DEBIAN_FRONTEND=noninteractive apt-get -qqy install openssh-server
    elif command -v dnf >/dev/null; then
        dnf -qy install openssh-server openssh-clients
    else
        apk add -q openssh
    fi >&2 || {
        echo "That failed. Add openssh-server to the image." >&2
        exit 1
    }
fi

cat >$run/session <<'END'
. /run/rackwright/environment
cd "$HOME" || :
shell=$(command -v bash || command -v sh)
if [ -n "${SSH_ORIGINAL_COMMAND:-}" ]; then exec "$shell" -c "$SSH_ORIGINAL_COMMAND"; fi
exec "$shell" -i
END
cat >$run/sshd_config <<END
ListenAddress $1:2222
HostKey /run/rackwright-key/key
PidFile $run/sshd.pid
AuthorizedKeysFile $run/authorized_keys
AuthenticationMethods publickey
PermitRootLogin prohibit-password
ForceCommand exec sh $run/session
END
for server in /usr/lib/openssh/sftp-server /usr/libexec/openssh/sftp-server /usr/lib/ssh/sftp-server; do
    if [ -x $server ]; then echo "Subsystem sftp $server" >>$run/sshd_config && break; fi
done
# With no PAM, sshd refuses an account marked "!". Neither mark matches any password.
if grep -q '^root:!' /etc/shadow; then sed -i 's/^root:![^:]*/root:*/' /etc/shadow; fi
/usr/sbin/sshd -f $run/sshd_config -E $run/sshd.log
