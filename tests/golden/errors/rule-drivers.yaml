version: 1
name: acme
clusters:
  a:
    software: {nvidia: {driver: "470.256.02"}}
    pools:
      control: {server: cpu-80, count: 2, role: control-plane}
      gpu: {server: dgx-b200, count: 4}
