---
containerd_pause_image: "{{ rackwright_node.runtime.pause_image }}"
containerd_mirrors: "{{ rackwright_node.runtime.mirrors }}"
containerd_nvidia: "{{ rackwright_node.runtime.nvidia }}"
containerd_restrict_oom_score: "{{ rackwright_node.runtime.restrict_oom_score }}"
containerd_apparmor: "{{ rackwright_node.runtime.apparmor }}"
containerd_pod_range: "{{ rackwright_node.runtime.routed_range or '' }}"
containerd_pull_routes: "{{ rackwright_node.runtime.pull_routes }}"
containerd_pod_rails: "{{ rackwright_node.runtime.pod_rails }}"
