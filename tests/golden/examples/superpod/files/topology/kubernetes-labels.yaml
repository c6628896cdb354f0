superpod-gpu-001:
  rackwright.io/rack: superpod-r001
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-002:
  rackwright.io/rack: superpod-r001
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-003:
  rackwright.io/rack: superpod-r001
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-004:
  rackwright.io/rack: superpod-r001
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-005:
  rackwright.io/rack: superpod-r002
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-006:
  rackwright.io/rack: superpod-r002
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-007:
  rackwright.io/rack: superpod-r002
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-008:
  rackwright.io/rack: superpod-r002
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-009:
  rackwright.io/rack: superpod-r003
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-010:
  rackwright.io/rack: superpod-r003
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-011:
  rackwright.io/rack: superpod-r003
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-012:
  rackwright.io/rack: superpod-r003
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-013:
  rackwright.io/rack: superpod-r004
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-014:
  rackwright.io/rack: superpod-r004
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-015:
  rackwright.io/rack: superpod-r004
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-016:
  rackwright.io/rack: superpod-r004
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-017:
  rackwright.io/rack: superpod-r006
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-018:
  rackwright.io/rack: superpod-r006
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-019:
  rackwright.io/rack: superpod-r006
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-020:
  rackwright.io/rack: superpod-r006
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-021:
  rackwright.io/rack: superpod-r007
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-022:
  rackwright.io/rack: superpod-r007
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-023:
  rackwright.io/rack: superpod-r007
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-024:
  rackwright.io/rack: superpod-r007
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-025:
  rackwright.io/rack: superpod-r008
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-026:
  rackwright.io/rack: superpod-r008
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-027:
  rackwright.io/rack: superpod-r008
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-028:
  rackwright.io/rack: superpod-r008
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-029:
  rackwright.io/rack: superpod-r009
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-030:
  rackwright.io/rack: superpod-r009
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-031:
  rackwright.io/rack: superpod-r009
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-032:
  rackwright.io/rack: superpod-r009
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
superpod-gpu-033:
  rackwright.io/rack: superpod-r010
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-034:
  rackwright.io/rack: superpod-r010
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-035:
  rackwright.io/rack: superpod-r010
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-036:
  rackwright.io/rack: superpod-r010
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-037:
  rackwright.io/rack: superpod-r011
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-038:
  rackwright.io/rack: superpod-r011
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-039:
  rackwright.io/rack: superpod-r011
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-040:
  rackwright.io/rack: superpod-r011
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-041:
  rackwright.io/rack: superpod-r012
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-042:
  rackwright.io/rack: superpod-r012
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-043:
  rackwright.io/rack: superpod-r012
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-044:
  rackwright.io/rack: superpod-r012
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-045:
  rackwright.io/rack: superpod-r013
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-046:
  rackwright.io/rack: superpod-r013
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-047:
  rackwright.io/rack: superpod-r013
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-048:
  rackwright.io/rack: superpod-r013
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-049:
  rackwright.io/rack: superpod-r016
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-050:
  rackwright.io/rack: superpod-r016
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-051:
  rackwright.io/rack: superpod-r016
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-052:
  rackwright.io/rack: superpod-r016
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-053:
  rackwright.io/rack: superpod-r017
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-054:
  rackwright.io/rack: superpod-r017
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-055:
  rackwright.io/rack: superpod-r017
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-056:
  rackwright.io/rack: superpod-r017
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-057:
  rackwright.io/rack: superpod-r019
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-058:
  rackwright.io/rack: superpod-r019
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-059:
  rackwright.io/rack: superpod-r019
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-060:
  rackwright.io/rack: superpod-r019
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-061:
  rackwright.io/rack: superpod-r020
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-062:
  rackwright.io/rack: superpod-r020
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-063:
  rackwright.io/rack: superpod-r020
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-064:
  rackwright.io/rack: superpod-r020
  rackwright.io/leaf-group: group-002
  rackwright.io/pod: pod-001
superpod-gpu-065:
  rackwright.io/rack: superpod-r021
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-066:
  rackwright.io/rack: superpod-r021
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-067:
  rackwright.io/rack: superpod-r021
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-068:
  rackwright.io/rack: superpod-r021
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-069:
  rackwright.io/rack: superpod-r022
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-070:
  rackwright.io/rack: superpod-r022
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-071:
  rackwright.io/rack: superpod-r022
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-072:
  rackwright.io/rack: superpod-r022
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-073:
  rackwright.io/rack: superpod-r023
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-074:
  rackwright.io/rack: superpod-r023
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-075:
  rackwright.io/rack: superpod-r023
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-076:
  rackwright.io/rack: superpod-r023
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-077:
  rackwright.io/rack: superpod-r024
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-078:
  rackwright.io/rack: superpod-r024
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-079:
  rackwright.io/rack: superpod-r024
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-080:
  rackwright.io/rack: superpod-r024
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-081:
  rackwright.io/rack: superpod-r026
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-082:
  rackwright.io/rack: superpod-r026
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-083:
  rackwright.io/rack: superpod-r026
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-084:
  rackwright.io/rack: superpod-r026
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-085:
  rackwright.io/rack: superpod-r027
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-086:
  rackwright.io/rack: superpod-r027
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-087:
  rackwright.io/rack: superpod-r027
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-088:
  rackwright.io/rack: superpod-r027
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-089:
  rackwright.io/rack: superpod-r028
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-090:
  rackwright.io/rack: superpod-r028
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-091:
  rackwright.io/rack: superpod-r028
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-092:
  rackwright.io/rack: superpod-r028
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-093:
  rackwright.io/rack: superpod-r029
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-094:
  rackwright.io/rack: superpod-r029
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-095:
  rackwright.io/rack: superpod-r029
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-096:
  rackwright.io/rack: superpod-r029
  rackwright.io/leaf-group: group-003
  rackwright.io/pod: pod-001
superpod-gpu-097:
  rackwright.io/rack: superpod-r030
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-098:
  rackwright.io/rack: superpod-r030
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-099:
  rackwright.io/rack: superpod-r030
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-100:
  rackwright.io/rack: superpod-r030
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-101:
  rackwright.io/rack: superpod-r031
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-102:
  rackwright.io/rack: superpod-r031
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-103:
  rackwright.io/rack: superpod-r031
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-104:
  rackwright.io/rack: superpod-r031
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-105:
  rackwright.io/rack: superpod-r032
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-106:
  rackwright.io/rack: superpod-r032
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-107:
  rackwright.io/rack: superpod-r032
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-108:
  rackwright.io/rack: superpod-r032
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-109:
  rackwright.io/rack: superpod-r033
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-110:
  rackwright.io/rack: superpod-r033
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-111:
  rackwright.io/rack: superpod-r033
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-112:
  rackwright.io/rack: superpod-r033
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-113:
  rackwright.io/rack: superpod-r035
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-114:
  rackwright.io/rack: superpod-r035
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-115:
  rackwright.io/rack: superpod-r035
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-116:
  rackwright.io/rack: superpod-r035
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-117:
  rackwright.io/rack: superpod-r036
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-118:
  rackwright.io/rack: superpod-r036
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-119:
  rackwright.io/rack: superpod-r036
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-120:
  rackwright.io/rack: superpod-r036
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-121:
  rackwright.io/rack: superpod-r037
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-122:
  rackwright.io/rack: superpod-r037
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-123:
  rackwright.io/rack: superpod-r037
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-124:
  rackwright.io/rack: superpod-r037
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-125:
  rackwright.io/rack: superpod-r038
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-126:
  rackwright.io/rack: superpod-r038
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-gpu-127:
  rackwright.io/rack: superpod-r038
  rackwright.io/leaf-group: group-004
  rackwright.io/pod: pod-001
superpod-store-001:
  rackwright.io/rack: superpod-r039
superpod-store-002:
  rackwright.io/rack: superpod-r039
superpod-store-003:
  rackwright.io/rack: superpod-r039
superpod-store-004:
  rackwright.io/rack: superpod-r039
superpod-store-005:
  rackwright.io/rack: superpod-r039
superpod-store-006:
  rackwright.io/rack: superpod-r039
superpod-store-007:
  rackwright.io/rack: superpod-r039
superpod-store-008:
  rackwright.io/rack: superpod-r039
