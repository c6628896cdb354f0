---
- name: Require the bucket's key
  ansible.builtin.assert:
    that: lookup('ansible.builtin.env', cache_group_settings.secret_variable) | length > 0
    fail_msg: Set the variable {{ cache_group_settings.secret_variable }}, which the spec names, where Ansible runs.
    quiet: true

# Debian's and Ubuntu's packages start a web server on port 80 as they are installed.
- name: Keep a new nginx from serving its default site
  ansible.builtin.command:
    cmd: ln -sf /dev/null /etc/systemd/system/nginx.service
    creates: /usr/sbin/nginx

- name: Install nginx
  pinned_packages:
    names: "{{ ansible_facts | rackwright_packages('cache_group') }}"

- name: Make its account
  ansible.builtin.user:
    name: rackwright-cache
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin

- name: Make the settings' folder
  ansible.builtin.file:
    path: /etc/rackwright/cache-group
    state: directory
    mode: "0700"

# A client reads whom it trusts only as it starts. So this is not from the fleet's authority, whose
# replacement would then end every mount.
- name: Make the certificate by which the node's client knows its proxy
  ansible.builtin.shell:
    cmd: |
      set -e
      umask 077
      cd /etc/rackwright/cache-group
      mkdir -p proxy
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 36500 -subj /CN=cache-group-proxy \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE -keyout proxy.key -out proxy.new
      sync proxy.key proxy.new
      mv proxy.new proxy/proxy.crt
    creates: /etc/rackwright/cache-group/proxy/proxy.crt

- name: Hand over the group's key
  ansible.builtin.copy:
    dest: /etc/rackwright/cache-group/group.key
    content: "{{ (cache_group_settings.name ~ ' ' ~ lookup('ansible.builtin.env', cache_group_settings.secret_variable)) | hash('sha256') }}"
    mode: "0600"
  no_log: true
  diff: false

- name: Give a member its certificate
  ansible.builtin.copy:
    dest: /etc/rackwright/cache-group/member.pem
    content: "{{ cache_group_issued.key }}{{ cache_group_issued.chain }}"
    mode: "0600"
  vars:
    cache_group_issued: "{{ lookup('fleet_tls', 'cache-group', hosts=[cache_group_settings.name, cache_group_address]) }}"
  when: cache_group_settings.share is not none
  no_log: true
  diff: false

- name: Configure the service
  managed_files:
    owner: cache_group
    files: "{{ lookup('ansible.builtin.template', 'files.json.j2') | from_json }}"

- name: Run the service
  current_service:
    name: cache-group.service
    files:
      - /etc/systemd/system/cache-group.service
      - /usr/local/lib/rackwright/rackwright_cache_disk.py
      - /usr/local/lib/rackwright/rackwright_cache_group.py

- name: Wait until it has taken up its settings
  ansible.builtin.command: python3 -IB /usr/local/lib/rackwright/rackwright_cache_group.py wait
  changed_when: false
