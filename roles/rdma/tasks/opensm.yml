---
- name: Stop the packaged OpenSM, which would take every port
  current_service:
    name: opensm
    wanted: false

- name: Run OpenSM on each subnet
  current_service:
    name: opensm-{{ item }}
    files: ["/etc/systemd/system/opensm-{{ item }}.service", "/etc/opensm/{{ item }}/*"]
  loop: "{{ rdma_subnet_managers | map(attribute='subnet') }}"
