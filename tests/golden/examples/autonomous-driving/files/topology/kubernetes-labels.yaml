drive-train-001:
  rackwright.io/rack: gpu-01
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
drive-train-002:
  rackwright.io/rack: gpu-01
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
drive-train-003:
  rackwright.io/rack: gpu-01
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
drive-train-004:
  rackwright.io/rack: gpu-02
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
drive-train-005:
  rackwright.io/rack: gpu-02
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
drive-train-006:
  rackwright.io/rack: gpu-02
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
drive-train-007:
  rackwright.io/rack: gpu-03
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
drive-train-008:
  rackwright.io/rack: gpu-03
  rackwright.io/leaf-group: group-001
  rackwright.io/pod: pod-001
drive-infer-001:
  rackwright.io/rack: gpu-01
drive-infer-002:
  rackwright.io/rack: gpu-01
drive-infer-003:
  rackwright.io/rack: gpu-01
drive-infer-004:
  rackwright.io/rack: gpu-02
drive-infer-005:
  rackwright.io/rack: gpu-02
drive-infer-006:
  rackwright.io/rack: gpu-02
drive-infer-007:
  rackwright.io/rack: gpu-03
drive-infer-008:
  rackwright.io/rack: gpu-03
drive-infer-009:
  rackwright.io/rack: gpu-03
drive-infer-010:
  rackwright.io/rack: gpu-03
drive-infer-011:
  rackwright.io/rack: gpu-03
drive-infer-012:
  rackwright.io/rack: gpu-03
drive-infer-013:
  rackwright.io/rack: gpu-04
drive-infer-014:
  rackwright.io/rack: gpu-04
drive-infer-015:
  rackwright.io/rack: gpu-04
drive-infer-016:
  rackwright.io/rack: gpu-04
drive-infer-017:
  rackwright.io/rack: gpu-04
drive-infer-018:
  rackwright.io/rack: gpu-04
drive-infer-019:
  rackwright.io/rack: gpu-04
drive-infer-020:
  rackwright.io/rack: gpu-04
drive-infer-021:
  rackwright.io/rack: gpu-04
drive-infer-022:
  rackwright.io/rack: gpu-04
drive-infer-023:
  rackwright.io/rack: gpu-04
drive-infer-024:
  rackwright.io/rack: gpu-04
drive-infer-025:
  rackwright.io/rack: gpu-04
drive-infer-026:
  rackwright.io/rack: gpu-05
drive-infer-027:
  rackwright.io/rack: gpu-05
drive-infer-028:
  rackwright.io/rack: gpu-05
drive-infer-029:
  rackwright.io/rack: gpu-05
drive-infer-030:
  rackwright.io/rack: gpu-05
drive-infer-031:
  rackwright.io/rack: gpu-05
drive-cpu-001:
  rackwright.io/rack: cpu-01
drive-cpu-002:
  rackwright.io/rack: cpu-01
drive-cpu-003:
  rackwright.io/rack: cpu-01
drive-cpu-004:
  rackwright.io/rack: cpu-01
drive-cpu-005:
  rackwright.io/rack: cpu-01
drive-cpu-006:
  rackwright.io/rack: cpu-01
drive-cpu-007:
  rackwright.io/rack: cpu-01
drive-cpu-008:
  rackwright.io/rack: cpu-01
drive-cpu-009:
  rackwright.io/rack: cpu-01
drive-cpu-010:
  rackwright.io/rack: cpu-01
drive-cpu-011:
  rackwright.io/rack: cpu-01
drive-cpu-012:
  rackwright.io/rack: cpu-01
drive-cpu-013:
  rackwright.io/rack: cpu-01
drive-cpu-014:
  rackwright.io/rack: cpu-01
drive-cpu-015:
  rackwright.io/rack: cpu-01
drive-cpu-016:
  rackwright.io/rack: cpu-01
drive-cpu-017:
  rackwright.io/rack: cpu-01
drive-cpu-018:
  rackwright.io/rack: cpu-01
drive-cpu-019:
  rackwright.io/rack: cpu-01
drive-cpu-020:
  rackwright.io/rack: cpu-02
drive-cpu-021:
  rackwright.io/rack: cpu-02
drive-cpu-022:
  rackwright.io/rack: cpu-02
drive-cpu-023:
  rackwright.io/rack: cpu-02
drive-cpu-024:
  rackwright.io/rack: cpu-02
drive-cpu-025:
  rackwright.io/rack: cpu-02
drive-hot-001:
  rackwright.io/rack: cpu-02
drive-hot-002:
  rackwright.io/rack: cpu-02
drive-hot-003:
  rackwright.io/rack: cpu-02
drive-hot-004:
  rackwright.io/rack: cpu-02
drive-hot-005:
  rackwright.io/rack: cpu-02
drive-hot-006:
  rackwright.io/rack: cpu-02
drive-hot-007:
  rackwright.io/rack: cpu-02
drive-hot-008:
  rackwright.io/rack: cpu-02
drive-hot-009:
  rackwright.io/rack: cpu-02
drive-hot-010:
  rackwright.io/rack: cpu-02
drive-hot-011:
  rackwright.io/rack: cpu-02
drive-hot-012:
  rackwright.io/rack: cpu-02
drive-hot-013:
  rackwright.io/rack: cpu-02
drive-hot-014:
  rackwright.io/rack: cpu-03
drive-hot-015:
  rackwright.io/rack: cpu-03
drive-hot-016:
  rackwright.io/rack: cpu-03
drive-hot-017:
  rackwright.io/rack: cpu-03
drive-hot-018:
  rackwright.io/rack: cpu-03
drive-hot-019:
  rackwright.io/rack: cpu-03
drive-hot-020:
  rackwright.io/rack: cpu-03
drive-archive-001:
  rackwright.io/rack: hdd-b-01
drive-archive-002:
  rackwright.io/rack: hdd-b-01
drive-archive-003:
  rackwright.io/rack: hdd-b-01
drive-archive-004:
  rackwright.io/rack: hdd-b-01
drive-archive-005:
  rackwright.io/rack: hdd-b-01
drive-archive-006:
  rackwright.io/rack: hdd-b-01
drive-archive-007:
  rackwright.io/rack: hdd-b-01
drive-archive-008:
  rackwright.io/rack: hdd-b-01
drive-archive-009:
  rackwright.io/rack: hdd-b-01
drive-archive-010:
  rackwright.io/rack: hdd-b-02
drive-archive-011:
  rackwright.io/rack: hdd-b-02
drive-archive-012:
  rackwright.io/rack: hdd-b-02
drive-archive-013:
  rackwright.io/rack: hdd-b-02
drive-archive-014:
  rackwright.io/rack: hdd-b-02
drive-archive-015:
  rackwright.io/rack: hdd-b-02
drive-archive-016:
  rackwright.io/rack: hdd-b-02
drive-archive-017:
  rackwright.io/rack: hdd-b-02
drive-archive-018:
  rackwright.io/rack: hdd-b-02
drive-archive-019:
  rackwright.io/rack: hdd-b-03
drive-archive-020:
  rackwright.io/rack: hdd-b-03
drive-archive-021:
  rackwright.io/rack: hdd-b-03
drive-archive-022:
  rackwright.io/rack: hdd-b-03
drive-archive-023:
  rackwright.io/rack: hdd-b-03
drive-archive-024:
  rackwright.io/rack: hdd-b-03
drive-archive-025:
  rackwright.io/rack: hdd-b-03
drive-archive-026:
  rackwright.io/rack: hdd-b-03
drive-archive-027:
  rackwright.io/rack: hdd-b-03
drive-archive-028:
  rackwright.io/rack: hdd-b-04
drive-archive-029:
  rackwright.io/rack: hdd-b-04
drive-archive-030:
  rackwright.io/rack: hdd-b-04
drive-archive-031:
  rackwright.io/rack: hdd-b-04
drive-archive-032:
  rackwright.io/rack: hdd-b-04
drive-archive-033:
  rackwright.io/rack: hdd-b-04
drive-archive-034:
  rackwright.io/rack: hdd-b-04
drive-archive-035:
  rackwright.io/rack: hdd-b-04
drive-archive-036:
  rackwright.io/rack: hdd-b-04
drive-archive-037:
  rackwright.io/rack: hdd-b-05
drive-archive-038:
  rackwright.io/rack: hdd-b-05
drive-archive-039:
  rackwright.io/rack: hdd-b-05
drive-archive-040:
  rackwright.io/rack: hdd-b-05
drive-archive-041:
  rackwright.io/rack: hdd-b-05
drive-archive-042:
  rackwright.io/rack: hdd-b-05
drive-archive-043:
  rackwright.io/rack: hdd-b-05
drive-archive-044:
  rackwright.io/rack: hdd-b-05
drive-archive-045:
  rackwright.io/rack: hdd-b-05
drive-archive-046:
  rackwright.io/rack: hdd-b-06
drive-archive-047:
  rackwright.io/rack: hdd-b-06
drive-archive-048:
  rackwright.io/rack: hdd-b-06
drive-archive-049:
  rackwright.io/rack: hdd-b-06
drive-archive-050:
  rackwright.io/rack: hdd-b-06
drive-archive-051:
  rackwright.io/rack: hdd-b-06
drive-archive-052:
  rackwright.io/rack: hdd-b-06
drive-archive-053:
  rackwright.io/rack: hdd-b-06
drive-archive-054:
  rackwright.io/rack: hdd-b-06
drive-archive-055:
  rackwright.io/rack: hdd-b-07
drive-archive-056:
  rackwright.io/rack: hdd-b-07
drive-archive-057:
  rackwright.io/rack: hdd-b-07
drive-archive-058:
  rackwright.io/rack: hdd-b-07
drive-archive-059:
  rackwright.io/rack: hdd-b-07
drive-archive-060:
  rackwright.io/rack: hdd-b-07
drive-archive-061:
  rackwright.io/rack: hdd-b-07
drive-archive-062:
  rackwright.io/rack: hdd-b-07
drive-archive-063:
  rackwright.io/rack: hdd-b-07
drive-archive-064:
  rackwright.io/rack: hdd-b-08
drive-archive-065:
  rackwright.io/rack: hdd-b-08
drive-archive-066:
  rackwright.io/rack: hdd-b-08
drive-archive-067:
  rackwright.io/rack: hdd-b-08
drive-archive-068:
  rackwright.io/rack: hdd-b-08
drive-archive-069:
  rackwright.io/rack: hdd-b-08
drive-archive-070:
  rackwright.io/rack: hdd-b-08
drive-archive-071:
  rackwright.io/rack: hdd-b-08
drive-archive-072:
  rackwright.io/rack: hdd-b-08
drive-archive-073:
  rackwright.io/rack: hdd-b-09
drive-archive-074:
  rackwright.io/rack: hdd-b-09
drive-archive-075:
  rackwright.io/rack: hdd-b-09
drive-archive-076:
  rackwright.io/rack: hdd-b-09
drive-archive-077:
  rackwright.io/rack: hdd-b-09
drive-archive-078:
  rackwright.io/rack: hdd-b-09
drive-archive-079:
  rackwright.io/rack: hdd-b-09
drive-archive-080:
  rackwright.io/rack: hdd-b-09
drive-archive-081:
  rackwright.io/rack: hdd-b-09
drive-archive-082:
  rackwright.io/rack: hdd-b-10
drive-archive-083:
  rackwright.io/rack: hdd-b-10
drive-archive-084:
  rackwright.io/rack: hdd-b-10
drive-archive-085:
  rackwright.io/rack: hdd-b-10
drive-archive-086:
  rackwright.io/rack: hdd-b-10
drive-archive-087:
  rackwright.io/rack: hdd-b-10
drive-archive-088:
  rackwright.io/rack: hdd-b-10
drive-archive-089:
  rackwright.io/rack: hdd-b-10
drive-archive-090:
  rackwright.io/rack: hdd-b-10
drive-archive-091:
  rackwright.io/rack: hdd-b-11
drive-archive-092:
  rackwright.io/rack: hdd-b-11
drive-archive-093:
  rackwright.io/rack: hdd-b-11
drive-archive-094:
  rackwright.io/rack: hdd-b-11
drive-archive-095:
  rackwright.io/rack: hdd-b-11
drive-archive-096:
  rackwright.io/rack: hdd-b-11
drive-archive-097:
  rackwright.io/rack: hdd-b-11
drive-archive-098:
  rackwright.io/rack: hdd-b-11
drive-archive-099:
  rackwright.io/rack: hdd-b-11
drive-archive-100:
  rackwright.io/rack: hdd-b-12
drive-archive-101:
  rackwright.io/rack: hdd-b-12
drive-archive-102:
  rackwright.io/rack: hdd-b-12
drive-archive-103:
  rackwright.io/rack: hdd-b-12
drive-archive-104:
  rackwright.io/rack: hdd-b-12
drive-archive-105:
  rackwright.io/rack: hdd-b-12
drive-archive-106:
  rackwright.io/rack: hdd-b-12
drive-archive-107:
  rackwright.io/rack: hdd-b-12
drive-archive-108:
  rackwright.io/rack: hdd-b-12
drive-archive-109:
  rackwright.io/rack: hdd-b-13
drive-archive-110:
  rackwright.io/rack: hdd-b-13
drive-archive-111:
  rackwright.io/rack: hdd-b-13
drive-archive-112:
  rackwright.io/rack: hdd-b-13
drive-archive-113:
  rackwright.io/rack: hdd-b-13
drive-archive-114:
  rackwright.io/rack: hdd-b-13
drive-archive-115:
  rackwright.io/rack: hdd-b-13
drive-archive-116:
  rackwright.io/rack: hdd-b-13
drive-archive-117:
  rackwright.io/rack: hdd-b-13
drive-archive-118:
  rackwright.io/rack: hdd-b-14
drive-archive-119:
  rackwright.io/rack: hdd-b-14
drive-archive-120:
  rackwright.io/rack: hdd-b-14
drive-archive-121:
  rackwright.io/rack: hdd-b-14
drive-archive-122:
  rackwright.io/rack: hdd-b-14
drive-archive-123:
  rackwright.io/rack: hdd-b-14
drive-archive-124:
  rackwright.io/rack: hdd-b-14
drive-archive-125:
  rackwright.io/rack: hdd-b-14
drive-archive-126:
  rackwright.io/rack: hdd-b-14
drive-archive-127:
  rackwright.io/rack: hdd-b-15
drive-archive-128:
  rackwright.io/rack: hdd-b-15
drive-archive-129:
  rackwright.io/rack: hdd-b-15
drive-archive-130:
  rackwright.io/rack: hdd-b-15
drive-archive-131:
  rackwright.io/rack: hdd-b-15
drive-archive-132:
  rackwright.io/rack: hdd-b-15
drive-archive-133:
  rackwright.io/rack: hdd-b-15
drive-archive-134:
  rackwright.io/rack: hdd-b-15
drive-archive-135:
  rackwright.io/rack: hdd-b-15
drive-archive-136:
  rackwright.io/rack: hdd-b-16
drive-archive-137:
  rackwright.io/rack: hdd-b-16
drive-archive-138:
  rackwright.io/rack: hdd-b-16
drive-archive-139:
  rackwright.io/rack: hdd-b-16
drive-archive-140:
  rackwright.io/rack: hdd-b-16
drive-archive-141:
  rackwright.io/rack: hdd-b-16
drive-archive-142:
  rackwright.io/rack: hdd-b-16
drive-archive-143:
  rackwright.io/rack: hdd-b-16
drive-archive-144:
  rackwright.io/rack: hdd-b-16
drive-archive-145:
  rackwright.io/rack: hdd-c-01
drive-archive-146:
  rackwright.io/rack: hdd-c-01
drive-archive-147:
  rackwright.io/rack: hdd-c-01
drive-archive-148:
  rackwright.io/rack: hdd-c-01
drive-archive-149:
  rackwright.io/rack: hdd-c-01
drive-archive-150:
  rackwright.io/rack: hdd-c-01
drive-archive-151:
  rackwright.io/rack: hdd-c-01
drive-archive-152:
  rackwright.io/rack: hdd-c-01
drive-archive-153:
  rackwright.io/rack: hdd-c-01
drive-archive-154:
  rackwright.io/rack: hdd-c-02
drive-archive-155:
  rackwright.io/rack: hdd-c-02
drive-archive-156:
  rackwright.io/rack: hdd-c-02
drive-archive-157:
  rackwright.io/rack: hdd-c-02
drive-archive-158:
  rackwright.io/rack: hdd-c-02
drive-archive-159:
  rackwright.io/rack: hdd-c-02
drive-archive-160:
  rackwright.io/rack: hdd-c-02
drive-archive-161:
  rackwright.io/rack: hdd-c-02
drive-archive-162:
  rackwright.io/rack: hdd-c-02
drive-archive-163:
  rackwright.io/rack: hdd-c-03
drive-archive-164:
  rackwright.io/rack: hdd-c-03
drive-archive-165:
  rackwright.io/rack: hdd-c-03
drive-archive-166:
  rackwright.io/rack: hdd-c-03
drive-archive-167:
  rackwright.io/rack: hdd-c-03
drive-archive-168:
  rackwright.io/rack: hdd-c-03
drive-archive-169:
  rackwright.io/rack: hdd-c-03
drive-archive-170:
  rackwright.io/rack: hdd-c-03
drive-archive-171:
  rackwright.io/rack: hdd-c-03
drive-archive-172:
  rackwright.io/rack: hdd-c-04
drive-archive-173:
  rackwright.io/rack: hdd-c-04
drive-archive-174:
  rackwright.io/rack: hdd-c-04
drive-archive-175:
  rackwright.io/rack: hdd-c-04
drive-archive-176:
  rackwright.io/rack: hdd-c-04
drive-archive-177:
  rackwright.io/rack: hdd-c-04
drive-archive-178:
  rackwright.io/rack: hdd-c-04
drive-archive-179:
  rackwright.io/rack: hdd-c-04
drive-archive-180:
  rackwright.io/rack: hdd-c-04
drive-archive-181:
  rackwright.io/rack: hdd-c-05
drive-archive-182:
  rackwright.io/rack: hdd-c-05
drive-archive-183:
  rackwright.io/rack: hdd-c-05
drive-archive-184:
  rackwright.io/rack: hdd-c-05
drive-archive-185:
  rackwright.io/rack: hdd-c-05
drive-archive-186:
  rackwright.io/rack: hdd-c-05
drive-archive-187:
  rackwright.io/rack: hdd-c-05
drive-archive-188:
  rackwright.io/rack: hdd-c-05
drive-archive-189:
  rackwright.io/rack: hdd-c-05
drive-archive-190:
  rackwright.io/rack: hdd-c-06
drive-archive-191:
  rackwright.io/rack: hdd-c-06
drive-archive-192:
  rackwright.io/rack: hdd-c-06
drive-archive-193:
  rackwright.io/rack: hdd-c-06
drive-archive-194:
  rackwright.io/rack: hdd-c-06
drive-archive-195:
  rackwright.io/rack: hdd-c-06
drive-archive-196:
  rackwright.io/rack: hdd-c-06
drive-archive-197:
  rackwright.io/rack: hdd-c-06
drive-archive-198:
  rackwright.io/rack: hdd-c-06
drive-archive-199:
  rackwright.io/rack: hdd-c-07
drive-archive-200:
  rackwright.io/rack: hdd-c-07
drive-archive-201:
  rackwright.io/rack: hdd-c-07
drive-archive-202:
  rackwright.io/rack: hdd-c-07
drive-archive-203:
  rackwright.io/rack: hdd-c-07
drive-archive-204:
  rackwright.io/rack: hdd-c-07
drive-archive-205:
  rackwright.io/rack: hdd-c-07
drive-archive-206:
  rackwright.io/rack: hdd-c-07
drive-archive-207:
  rackwright.io/rack: hdd-c-07
drive-archive-208:
  rackwright.io/rack: hdd-c-08
drive-archive-209:
  rackwright.io/rack: hdd-c-08
drive-archive-210:
  rackwright.io/rack: hdd-c-08
drive-archive-211:
  rackwright.io/rack: hdd-c-08
drive-archive-212:
  rackwright.io/rack: hdd-c-08
drive-archive-213:
  rackwright.io/rack: hdd-c-08
drive-archive-214:
  rackwright.io/rack: hdd-c-08
drive-archive-215:
  rackwright.io/rack: hdd-c-08
drive-archive-216:
  rackwright.io/rack: hdd-c-08
drive-archive-217:
  rackwright.io/rack: hdd-c-09
drive-archive-218:
  rackwright.io/rack: hdd-c-09
drive-archive-219:
  rackwright.io/rack: hdd-c-09
drive-archive-220:
  rackwright.io/rack: hdd-c-09
drive-archive-221:
  rackwright.io/rack: hdd-c-09
drive-archive-222:
  rackwright.io/rack: hdd-c-09
drive-archive-223:
  rackwright.io/rack: hdd-c-09
drive-archive-224:
  rackwright.io/rack: hdd-c-09
drive-archive-225:
  rackwright.io/rack: hdd-c-09
drive-archive-226:
  rackwright.io/rack: hdd-c-10
drive-archive-227:
  rackwright.io/rack: hdd-c-10
drive-archive-228:
  rackwright.io/rack: hdd-c-10
drive-archive-229:
  rackwright.io/rack: hdd-c-10
drive-archive-230:
  rackwright.io/rack: hdd-c-10
drive-archive-231:
  rackwright.io/rack: hdd-c-10
drive-archive-232:
  rackwright.io/rack: hdd-c-10
drive-archive-233:
  rackwright.io/rack: hdd-c-10
drive-archive-234:
  rackwright.io/rack: hdd-c-10
drive-archive-235:
  rackwright.io/rack: hdd-c-11
drive-archive-236:
  rackwright.io/rack: hdd-c-11
drive-archive-237:
  rackwright.io/rack: hdd-c-11
drive-archive-238:
  rackwright.io/rack: hdd-c-11
drive-archive-239:
  rackwright.io/rack: hdd-c-11
drive-archive-240:
  rackwright.io/rack: hdd-c-11
drive-archive-241:
  rackwright.io/rack: hdd-c-11
drive-archive-242:
  rackwright.io/rack: hdd-c-11
drive-archive-243:
  rackwright.io/rack: hdd-c-11
drive-archive-244:
  rackwright.io/rack: hdd-c-12
drive-archive-245:
  rackwright.io/rack: hdd-c-12
drive-archive-246:
  rackwright.io/rack: hdd-c-12
drive-archive-247:
  rackwright.io/rack: hdd-c-12
drive-archive-248:
  rackwright.io/rack: hdd-c-12
drive-archive-249:
  rackwright.io/rack: hdd-c-12
drive-archive-250:
  rackwright.io/rack: hdd-c-12
drive-archive-251:
  rackwright.io/rack: hdd-c-12
drive-archive-252:
  rackwright.io/rack: hdd-c-12
drive-archive-253:
  rackwright.io/rack: hdd-c-13
drive-archive-254:
  rackwright.io/rack: hdd-c-13
drive-archive-255:
  rackwright.io/rack: hdd-c-13
drive-archive-256:
  rackwright.io/rack: hdd-c-13
drive-archive-257:
  rackwright.io/rack: hdd-c-13
drive-archive-258:
  rackwright.io/rack: hdd-c-13
drive-archive-259:
  rackwright.io/rack: hdd-c-13
drive-archive-260:
  rackwright.io/rack: hdd-c-13
drive-archive-261:
  rackwright.io/rack: hdd-c-13
drive-archive-262:
  rackwright.io/rack: hdd-c-14
drive-archive-263:
  rackwright.io/rack: hdd-c-14
drive-archive-264:
  rackwright.io/rack: hdd-c-14
drive-archive-265:
  rackwright.io/rack: hdd-c-14
drive-archive-266:
  rackwright.io/rack: hdd-c-14
drive-archive-267:
  rackwright.io/rack: hdd-c-14
drive-archive-268:
  rackwright.io/rack: hdd-c-14
drive-archive-269:
  rackwright.io/rack: hdd-c-14
drive-archive-270:
  rackwright.io/rack: hdd-c-14
drive-archive-271:
  rackwright.io/rack: hdd-c-15
drive-archive-272:
  rackwright.io/rack: hdd-c-15
drive-archive-273:
  rackwright.io/rack: hdd-c-15
drive-archive-274:
  rackwright.io/rack: hdd-c-15
drive-archive-275:
  rackwright.io/rack: hdd-c-15
drive-archive-276:
  rackwright.io/rack: hdd-c-15
drive-archive-277:
  rackwright.io/rack: hdd-c-15
drive-archive-278:
  rackwright.io/rack: hdd-c-15
drive-archive-279:
  rackwright.io/rack: hdd-c-15
drive-archive-280:
  rackwright.io/rack: hdd-c-16
drive-ceph-001:
  rackwright.io/rack: cpu-03
drive-ceph-002:
  rackwright.io/rack: cpu-03
drive-ceph-003:
  rackwright.io/rack: cpu-04
drive-ceph-004:
  rackwright.io/rack: cpu-04
drive-ceph-005:
  rackwright.io/rack: cpu-03
drive-ceph-006:
  rackwright.io/rack: cpu-03
