# Laid over the default lab's spec: the makers' charts of monitoring, Kueue and JobSet.
# The values name the lab's images, and fit the pods on a control node of two cores.
clusters:
  lab:
    tenants:
      research: {privileged: false, quota: {guaranteed: {h100-sxm: 3}}}
      speech: {groups: [linguists], quota: {guaranteed: {h100-sxm: 1}}}
    health:
      fence: false
      notify: {url_env: WEBHOOK_URL, secret_env: CHAT_KEY}
    software:
      kubernetes:
        corefile: |
          .:53 {
              errors
              health
              ready
              kubernetes cluster.local in-addr.arpa ip6.arpa
              prometheus :9153
          }
    platform:
      pool: control
      monitoring: {size: 2GB}
      components:
        jobset:
          values:
            image: {repository: lab.invalid/jobset/jobset}
            controller: {resources: &little {requests: {cpu: 10m}}}
        kueue:
          values:
            controllerManager:
              replicas: 2  # as with several control nodes
              manager: {image: {repository: lab.invalid/kueue/kueue}, resources: *little}
        monitoring:
          values:
            global: {imageRegistry: lab.invalid}
            grafana: {enabled: false}  # neither Debian nor conda-forge has it
            prometheus: {prometheusSpec: {image: {tag: v2.53.3}}}
            alertmanager: {alertmanagerSpec: {image: {tag: v0.28.1}}}
            prometheusOperator:
              admissionWebhooks: {patch: {image: {repository: simulated-webhook-certgen, tag: "1"}}}
            customRules: {KubeNodeUnreachable: {for: 30s}}  # the chart waits for 15 minutes
      images:
        tools: {busybox: lab.invalid/busybox:1.37, python: lab.invalid/python:3}
