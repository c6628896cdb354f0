---
boot_server_folder: /srv/rackwright-boot/{{ boot_server_cluster }}
boot_server_unpack: "{{ ['kernel', 'initrd'] | reject('in', boot_server_downloads) }}"
boot_server_loaders: >-
  {{ ['/usr/lib/ipxe/undionly.kpxe', '/usr/lib/ipxe/ipxe.efi'] if ansible_facts.os_family == 'Debian'
     else ['/usr/share/ipxe/undionly.kpxe', '/usr/share/ipxe/ipxe-x86_64.efi'] }}
