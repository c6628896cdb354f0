---
base_nvidia_url: >-
  https://developer.download.nvidia.com/compute/cuda/repos/{{ ansible_facts.distribution | lower }}{{
  ansible_facts.distribution_version | replace('.', '') if ansible_facts.distribution == 'Ubuntu'
  else ansible_facts.distribution_major_version }}/{{ 'sbsa' if ansible_facts.architecture == 'aarch64' else 'x86_64' }}
base_kubernetes_url: >-
  https://pkgs.k8s.io/core:/stable:/v{{ (rackwright_node.kubernetes.version | split('.'))[:2] | join('.') }}/deb
base_nvidia_repository:
  nvidia: {url: "{{ base_nvidia_url }}", suite: /, key: "{{ base_nvidia_url }}/cuda-archive-keyring.gpg", trusted: false}
base_kubernetes_repository:
  kubernetes: {url: "{{ base_kubernetes_url }}", suite: /, key: "{{ base_kubernetes_url }}/Release.key", trusted: false}
base_vendor_repositories: >-
  {{ (base_nvidia_repository if rackwright_node.gpus and rackwright_node.gpus.vendor == 'nvidia' else {})
     | combine(base_kubernetes_repository if rackwright_node.kubernetes else {}) }}
