---
storage_clients_all: "{{ storage_clients_file_systems + storage_clients_mounts }}"
storage_clients_archive: /var/cache/rackwright/juicefs.tar.gz
storage_clients_read:
  - /etc/systemd/system/storage-{{ item.name }}.service
  - /etc/rackwright/storage/{{ item.name }}.json
  - /etc/rackwright/storage/{{ item.name }}.secret
  - /etc/rackwright/storage/{{ item.name }}.authority/ca.pem
  - /usr/local/bin/juicefs
  - /etc/rackwright/storage/{{ item.name }}.group.json
  - "{{ '/etc/rackwright/cache-group/proxy/proxy.crt' if item.name in storage_clients_cache_groups else '' }}"
