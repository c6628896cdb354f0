#!/bin/bash
# SIMULATED kube-webhook-certgen, with the commands and flags that kube-prometheus-stack's hooks use.
set -euo pipefail
export HOME=/dev/shm
cd /dev/shm
declare -A flags
for flag in "${@:2}"; do flags[${flag%%=*}]=${flag#*=}; done
secret=("--namespace=${flags[--namespace]}" "${flags[--secret-name]}")

case $1 in
create)
    [ -z "$(kubectl get secret "${secret[@]}" --ignore-not-found --output=name)" ] || exit 0
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30 -subj /O=lab \
        -addext "subjectAltName=DNS:${flags[--host]//,/,DNS:}" -keyout key -out cert
    kubectl create secret generic "${secret[@]}" --from-file=ca=cert --from-file=cert --from-file=key
    ;;
patch)
    ca=$(kubectl get secret "${secret[@]}" --output='jsonpath={.data.ca}')
    for kind in {validating,mutating}webhookconfiguration/"${flags[--webhook-name]}"; do
        for hook in $(kubectl get "$kind" --output='jsonpath={.webhooks[*].name}'); do
            policy=${flags[--patch-failure-policy]:+, failurePolicy: ${flags[--patch-failure-policy]}}
            kubectl patch "$kind" --patch="webhooks: [{name: $hook, clientConfig: {caBundle: $ca}$policy}]"
        done
    done
    ;;
*) exit 2 ;;
esac
