# Laid over the default lab's spec: a spare, the queue, a store for checkpoints, and fencing.
central:
  cluster: lab
  store:
    objects: {url: "http://192.0.2.1:9000/fleet"}
    metadata_memory: 200MB
clusters:
  lab:
    checks:
      waive: {metadata-replicas: One member keeps this lab short. The suite `metadata` has three.}
    central: {lines: [10G], read_ahead: 8MiB}
    pools:
      gpu:
        count: 3
        nodes: [{name: lab-gpu-001}, {name: lab-gpu-002}, {name: lab-gpu-003, state: spare}]
    tenants:
      research:
        privileged: false
        volumes:
          work: {storage: central, size: 1GB}
          small: {storage: central, size: 16MiB}
        notify: {type: slack, url_env: TEAM_URL}
      speech: {groups: [linguists]}
    health:
      silent_after: 1s
      notify:
        - {type: feishu, url_env: FEISHU_URL, secret_env: CHAT_KEY}
        - {url_env: WEBHOOK_URL, secret_env: CHAT_KEY}
      tickets: {url_env: TICKETS_URL, secret_env: CHAT_KEY}
      screen: {image: lab.invalid/simulated-nccl-tests:1, timeout: 1m}
    software:
      juicefs: {url: "http://192.0.2.1:8080/juicefs.tar.gz"}
    platform:
      pool: control
      charts: http://192.0.2.1:8080/charts
      components: {jobset: "on", kueue: "on"}
      images:
        tools:
          busybox: lab.invalid/busybox:1.35
          juicefs: lab.invalid/store/juicefs:1.4
          python: lab.invalid/python:3
          rclone: lab.invalid/store/rclone:1.73
          postgres: lab.invalid/store/postgres:15
