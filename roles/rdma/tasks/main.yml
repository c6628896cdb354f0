---
- name: Keep the kernel's RDMA device names and lift the limit on locked memory
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "0644"
  loop:
    - {src: 60-rdma-persistent-naming.rules, dest: /etc/udev/rules.d/}
    - {src: memlock.conf, dest: /etc/security/limits.d/90-rdma.conf}
  loop_control:
    label: "{{ item.src }}"

- name: Install the RDMA stack
  pinned_packages:
    names: "{{ rdma_packages }}"

- name: Load IPoIB
  ansible.builtin.command:
    cmd: modprobe ib_ipoib
    creates: /sys/module/ib_ipoib
  when: rdma_ipoib

- name: Configure lossless RoCE
  when: rdma_qos | length > 0
  block:
    - name: Write the RoCE QoS unit
      ansible.builtin.template:
        src: roce-qos.service.j2
        dest: /etc/systemd/system/roce-qos.service
        mode: "0644"

    - name: Apply RoCE QoS
      current_service:
        name: roce-qos
        files: [/etc/systemd/system/roce-qos.service]
