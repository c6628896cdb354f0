---
- name: Install dnsmasq and iPXE
  pinned_packages:
    names: "{{ ansible_facts | rackwright_packages('boot', boot_server_unpack and 'iso') }}"

- name: Write the services
  managed_files:
    owner: boot_server
    files:
      /usr/local/sbin/rackwright-boot: "{{ lookup('ansible.builtin.file', 'rackwright_boot.py', rstrip=false) }}"
      /etc/systemd/system/rackwright-boot@.service: "{{ lookup('ansible.builtin.file', 'boot.service', rstrip=false) }}"
      /etc/systemd/system/rackwright-dhcp.service: "{{ lookup('ansible.builtin.file', 'dhcp.service', rstrip=false) }}"
      /var/lib/tftpboot/rackwright/undionly.kpxe: {url: "file://{{ boot_server_loaders[0] }}"}
      /var/lib/tftpboot/rackwright/ipxe.efi: {url: "file://{{ boot_server_loaders[1] }}"}

- name: Fetch the installer
  managed_files:
    owner: boot_server-{{ boot_server_cluster }}-installer
    files: "{{ lookup('ansible.builtin.template', 'downloads.json.j2') | from_json }}"
    apply: >-
      cd {{ boot_server_folder }}/files{% for name in boot_server_unpack %};
      bsdtar -xOf installer.iso casper/{{ name | replace('kernel', 'vmlinuz') }} >{{ name }}{% endfor %}

- name: Write the cluster's reservations and answers
  managed_files:
    owner: boot_server-{{ boot_server_cluster }}
    files: >-
      {{ {
        '/etc/rackwright/dhcp.d/' ~ boot_server_cluster ~ '.conf': boot_server_reservations,
        boot_server_folder ~ '/nodes.json': boot_server_nodes,
      } }}
    validate: dnsmasq --test --conf-file=/dev/null --conf-dir=/etc/rackwright/dhcp.d

- name: Serve DHCP and TFTP
  current_service:
    name: rackwright-dhcp
    files: [/etc/rackwright/dhcp.d/*, /etc/systemd/system/rackwright-dhcp.service]

- name: Serve HTTP
  current_service:
    name: rackwright-boot@{{ boot_server_port }}
    files: [/usr/local/sbin/rackwright-boot, /etc/systemd/system/rackwright-boot@.service]
