lab-control-001:
  rackwright.io/rack: lab-r001
lab-gpu-001:
  rackwright.io/rack: lab-r002
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
lab-gpu-002:
  rackwright.io/rack: lab-r002
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
