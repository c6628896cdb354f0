# Keeps a mount's control file for the host's root. Usage: guard.pl MOUNT
# The file is in every folder, and its commands copy and remove by inode number, in any volume.
# This returns once the mount is guarded. It is Perl because JuiceFS's image has nothing else that
# can make a system call.
use strict;
use POSIX ();

my ($mount) = @ARGV;
my ($CLASS_CONTENT, $MARK_ADD, $OPEN_PERM, $ALLOW, $DENY) = (0x4, 0x1, 0x10000, 1, 2);
my %CALLS = (x86_64 => [300, 301], aarch64 => [262, 263]);
my ($init, $mark) = @{ $CALLS{ (POSIX::uname())[4] } or die "this processor is not known\n" };

sub pause { select(undef, undef, undef, shift) }

sub watch {
    my $handle = shift;
    grep { syscall($mark, $handle, $MARK_ADD, $OPEN_PERM, -1, my $path = "$mount/$_") == 0 }
        qw(.control .jfs.control);
}

sub is_hosts_root {
    my $pid = shift;
    open(my $status, "<", "/proc/$pid/status") or return 0;
    readlink("/proc/$pid/ns/pid") eq readlink("/proc/self/ns/pid") && grep(/^Uid:\t0\t0\t/, <$status>);
}

# The folder above has the node's every mount, each with the whole store.
chmod(0700, $mount =~ s{/[^/]+$}{}r) or die "the mounts' folder cannot be closed: $!\n";
my $handle = syscall($init, $CLASS_CONTENT, 0);
$handle >= 0 or die "fanotify cannot guard the mount: $!\n";
pause(0.01) until (stat $mount)[1] == 1;
watch($handle) or die "the control file cannot be guarded: $!\n";

exit 0 if fork() // die "$!\n";
POSIX::setsid();
open(STDIN, "<", "/dev/null") && open(STDOUT, ">", "/dev/null") && open(STDERR, ">", "/dev/null");
# A client that has crashed mounts again. Both processes hold the handle, so if the one that
# answers dies, an opening waits and is not let through.
if (fork()) { watch($handle), pause(0.1) while 1 }
while (1) {
    POSIX::read($handle, my $event, 24) > 0 or next;
    my ($file, $pid) = unpack("x16 l l", $event);
    POSIX::write($handle, pack("l L", $file, is_hosts_root($pid) ? $ALLOW : $DENY), 8);
    POSIX::close($file);
}
