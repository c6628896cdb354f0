---
base_apt: "{{ ansible_facts.os_family == 'Debian' }}"
base_chrony_file: "{{ '/etc/chrony/chrony.conf' if base_apt else '/etc/chrony.conf' }}"
base_key_folder: "{{ '/usr/share/keyrings' if base_apt else '/etc/pki/rpm-gpg' }}"
