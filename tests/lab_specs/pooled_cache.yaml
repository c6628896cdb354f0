# Laid over the default lab's spec, without its GPUs: three workers whose disks are one cache.
catalog:
  servers:
    lab-reader: {like: cpu-80, disks: {count: 1, size: 1GiB}}
central:
  cluster: lab
  store:
    objects: {url: "https://objects.lab.invalid:9000/fleet", ca: objects.pem}
    encryption: {key: store.pem}
    metadata_memory: 200MB
clusters:
  lab:
    central:
      lines: [10G]
      addresses: [{objects: 203.0.113.1}]
      read_ahead: 8MiB
      warm_limit: 40MB/s
      cache_group: work
    checks:
      waive: {metadata-replicas: The node that the test stops must not hold the database.}
    pools:
      work: {server: lab-reader, count: 3, cache: {disks: /dev/disk/by-id/nvme-LAB_*}}
      services: {server: cpu-80, count: 1}
    tenants:
      research:
        groups: researchers
        volumes:
          corpus: {storage: central, size: 2GB}
    workload:
      datasets:
        corpus: {storage: central, warm: research/corpus/v1, size: 1.1GB}
    software:
      juicefs: {url: "http://192.0.2.1:8080/juicefs.tar.gz"}
    platform:
      pool: services
      images:
        tools:
          busybox: lab.invalid/store/shell:12
          juicefs: lab.invalid/store/juicefs:1.4
          postgres: lab.invalid/store/postgres:15
          rclone: lab.invalid/store/rclone:1.73
