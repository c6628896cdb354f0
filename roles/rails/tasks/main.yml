---
- name: Install netplan and LLDP
  pinned_packages:
    names: "{{ rails_packages }}"

- name: Write the rails' addresses and source routing
  ansible.builtin.template:
    src: netplan.yaml.j2
    dest: /etc/netplan/60-rails.yaml
    mode: "0600"
  register: rails_file

- name: Read the live rails
  ansible.builtin.command: "{{ rackwright_node | rackwright_probe('rail-') }}"
  register: rails_probe
  changed_when: false
  check_mode: false

- name: Bring the rails to their desired state
  vars:
    rails_faults: "{{ rackwright_node | rackwright_faults('rail-', rails_probe.stdout) }}"
    rails_absent: "{{ rails_faults | selectattr('found', 'eq', 'no such interface') | map(attribute='subject') }}"
    # A fault's subject starts with its interface. Healthy rails may be carrying a job.
    rails_drifted: "{{ rails_faults | map(attribute='subject') | map('split') | map('first') }}"
  when: rails_file is changed or rails_faults | length > 0
  block:
    - name: Require the planned interfaces
      ansible.builtin.assert:
        that: rails_absent | length == 0
        fail_msg: >-
          This node has no interface {{ rails_absent | join(', ') }}.
          Give the server's NIC names under the spec's catalog.
        quiet: true
      when: not ansible_check_mode

    - name: Run systemd-networkd
      current_service:
        name: systemd-networkd

    - name: Apply the rails
      # `netplan apply` would also restart the management link that this run depends on.
      ansible.builtin.shell: >-
        netplan generate && networkctl reload
        {{ '&& networkctl reconfigure ' ~ rails_drifted | map('quote') | join(' ') if rails_drifted else '' }}
      changed_when: true
      when: not ansible_check_mode

    - name: Report the rails that would be applied
      ansible.builtin.debug:
        msg: "{{ rails_drifted }}"
      changed_when: true
      when: ansible_check_mode

    - name: Wait for the rails
      ansible.builtin.command: "{{ rackwright_node | rackwright_probe('rail-') }}"
      register: rails_after
      changed_when: false
      until: rackwright_node | rackwright_faults('rail-', rails_after.stdout) | length == 0
      retries: "{{ rails_wait }}"
      delay: 1
      # A rail with no cable is for `cabling` and `verify` to report. The other roles can go on.
      failed_when: false
      when: not ansible_check_mode
