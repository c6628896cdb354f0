version: 1
name: acme
clusters:
  a:
    pools:
      control: {server: cpu-80, count: 3, role: control-plane}
      gpu: {server: dgx-h100, count: 4}
    platform:
      components: {kueu: "on", loki: maybe}
      images: {tools: {busybx: "example.com/busybox:1"}}
