# Has a mount pod give up a connection that is unanswered for 13 s. After a primary's node has lost
# power, the client would wait a quarter of an hour. The host's own network is left as it is.
my $hosts_network = readlink("/proc/1/ns/net");
if ($hosts_network && $hosts_network ne readlink("/proc/self/ns/net")) {
    if (open(my $retries, ">", "/proc/sys/net/ipv4/tcp_retries2")) { print $retries 5 }
}
