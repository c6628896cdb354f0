# Laid over the lab's spec of Rackwright 0.1, and so in its keys: the queue, a store, and fencing.
central:
  cluster: lab
  store:
    objects: {url: "http://192.0.2.1:9000/fleet"}
    metadata_memory: 200MB
clusters:
  lab:
    central: {lines: [10G], read_ahead: 8MiB}
    tenants:
      research:
        privileged: false
        volumes:
          work: {storage: central, size: 1GB, s3: true}
    health: {}
    software:
      juicefs: {url: "http://192.0.2.1:8080/juicefs.tar.gz"}
    platform:
      charts: http://192.0.2.1:8080/charts
      components: {jobset: "on", kueue: {version: 0.19.2}}
      images:
        tools:
          busybox: lab.invalid/busybox:1.35
          juicefs: lab.invalid/store/juicefs:1.4
          nginx: lab.invalid/store/nginx:1.22
          python: lab.invalid/python:3
          rclone: lab.invalid/store/rclone:1.73
          redis: lab.invalid/store/redis:7.0
