#!/bin/sh
# Every rank of an MPI job runs this. The first runs the command; the others serve it over SSH.
# Usage: mpi HOST_NAME_FORMAT COMMAND...
set -eu
run=/run/rackwright keys=/run/rackwright-key format=$1
shift
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_btl_tcp_if_include="${OMPI_MCA_btl_tcp_if_include:-eth0}"
export OMPI_MCA_oob_tcp_if_include=eth0 PRTE_MCA_oob_tcp_if_include=eth0
export OMPI_MCA_orte_keep_fqdn_hostnames=1 PRTE_MCA_prte_keep_fqdn_hostnames=1
export OMPI_MCA_orte_default_hostfile=$run/hosts PRTE_MCA_prte_default_hostfile=$run/hosts
export HYDRA_HOST_FILE=$run/hydra-hosts I_MPI_HYDRA_HOST_FILE=$run/hydra-hosts
# Open MPI would bind each rank to one core, or to a socket chosen without regard to its GPU, and
# NCCL's threads and the data loaders would stay there. Its PE=N option needs that binding.
case "$*" in
*:[Pp][Ee]=*) ;;
*)
    export OMPI_MCA_hwloc_base_binding_policy="${OMPI_MCA_hwloc_base_binding_policy:-none}"
    export PRTE_MCA_hwloc_default_binding_policy="${PRTE_MCA_hwloc_default_binding_policy:-$OMPI_MCA_hwloc_base_binding_policy}"
    ;;
esac

mkdir -p $run /root/.ssh
echo "tenant $(cat $keys/key.pub)" >$run/known_hosts
cat >/root/.ssh/config <<END
Port 2222
IdentityFile $keys/key
HostKeyAlias tenant
UserKnownHostsFile $run/known_hosts
StrictHostKeyChecking yes
BatchMode yes
ConnectTimeout 10
END
/rackwright/sshd 0.0.0.0 <$keys/key.pub

if [ "$PET_NODE_RANK" != 0 ]; then
    until [ -e $run/finished ]; do sleep 1; done
    exit 0
fi

hosts=$(seq 0 $((PET_NNODES - 1)) | xargs printf "$format\n")
echo "$hosts" | sed "s/\$/ slots=$PET_NPROC_PER_NODE/" >$run/hosts
echo "$hosts" | sed "s/\$/:$PET_NPROC_PER_NODE/" >$run/hydra-hosts
deadline=$(($(date +%s) + 1800))
for host in $hosts; do
    until said=$(ssh -n "$host" true 2>&1); do
        if [ "$(date +%s)" -gt $deadline ]; then echo "$host never answered: $said" >&2 && exit 1; fi
        sleep 1
    done
done
"$@"
# A rank may end before it has answered, so a failure here is none.
echo "$hosts" | xargs -P 32 -I HOST ssh -n HOST touch $run/finished || :
