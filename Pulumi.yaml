name: rackwright
description: One stack for each cluster of a fleet, named after the cluster
runtime:
  name: python
  options:
    virtualenv: .venv
main: stacks/
config:
  fleet:
    type: string
    description: Path of the spec, from this folder
