name: rackwright
description: One stack for each cluster of the fleet, named after the cluster
runtime: python
main: stacks/
config:
  fleet:
    type: string
    description: Path of the spec, from this folder
    default: fleet.yaml
