a100-legacy-control-001:
  rackwright.io/rack: a100-legacy-r001
a100-legacy-control-002:
  rackwright.io/rack: a100-legacy-r002
a100-legacy-control-003:
  rackwright.io/rack: a100-legacy-r003
a100-legacy-gpu-001:
  rackwright.io/rack: a100-legacy-r004
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-002:
  rackwright.io/rack: a100-legacy-r004
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-003:
  rackwright.io/rack: a100-legacy-r004
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-004:
  rackwright.io/rack: a100-legacy-r004
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-005:
  rackwright.io/rack: a100-legacy-r005
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-006:
  rackwright.io/rack: a100-legacy-r005
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-007:
  rackwright.io/rack: a100-legacy-r005
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-008:
  rackwright.io/rack: a100-legacy-r005
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-009:
  rackwright.io/rack: a100-legacy-r007
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-010:
  rackwright.io/rack: a100-legacy-r007
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-011:
  rackwright.io/rack: a100-legacy-r007
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-012:
  rackwright.io/rack: a100-legacy-r007
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-013:
  rackwright.io/rack: a100-legacy-r008
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-014:
  rackwright.io/rack: a100-legacy-r008
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-015:
  rackwright.io/rack: a100-legacy-r008
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-016:
  rackwright.io/rack: a100-legacy-r008
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-017:
  rackwright.io/rack: a100-legacy-r009
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-018:
  rackwright.io/rack: a100-legacy-r009
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-019:
  rackwright.io/rack: a100-legacy-r009
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-020:
  rackwright.io/rack: a100-legacy-r009
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
a100-legacy-gpu-021:
  rackwright.io/rack: a100-legacy-r010
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-022:
  rackwright.io/rack: a100-legacy-r010
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-023:
  rackwright.io/rack: a100-legacy-r010
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-024:
  rackwright.io/rack: a100-legacy-r010
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-025:
  rackwright.io/rack: a100-legacy-r011
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-026:
  rackwright.io/rack: a100-legacy-r011
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-027:
  rackwright.io/rack: a100-legacy-r011
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-028:
  rackwright.io/rack: a100-legacy-r011
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-029:
  rackwright.io/rack: a100-legacy-r012
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-030:
  rackwright.io/rack: a100-legacy-r012
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-031:
  rackwright.io/rack: a100-legacy-r012
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-032:
  rackwright.io/rack: a100-legacy-r012
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-033:
  rackwright.io/rack: a100-legacy-r014
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-034:
  rackwright.io/rack: a100-legacy-r014
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-035:
  rackwright.io/rack: a100-legacy-r014
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-036:
  rackwright.io/rack: a100-legacy-r014
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-037:
  rackwright.io/rack: a100-legacy-r015
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-038:
  rackwright.io/rack: a100-legacy-r015
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-039:
  rackwright.io/rack: a100-legacy-r015
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
a100-legacy-gpu-040:
  rackwright.io/rack: a100-legacy-r015
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
