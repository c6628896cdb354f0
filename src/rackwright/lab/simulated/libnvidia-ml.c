/* SIMULATED libnvidia-ml.so.1: the calls that NVIDIA's device plugin makes, as nvml.h describes them.
 *
 * The GPUs are those of the machine's description, with the UUIDs that nvidia.py gives them. None is
 * in MIG mode or lost. Appending the line "INDEX CODE" to the file XIDS raises an Xid on a GPU.
 * It includes no header, so that it builds without the C library's development files.
 */
typedef unsigned long size_t;
int atoi(const char *), close(int), open(const char *, int, ...), usleep(unsigned);
int snprintf(char *, size_t, const char *, ...), strcmp(const char *, const char *);
long read(int, void *, size_t);
unsigned long strtoul(const char *, char **, int);
size_t strcspn(const char *, const char *), strlen(const char *);
char *strchr(const char *, int), *strstr(const char *, const char *);
void *calloc(size_t, size_t), free(void *);

#define HARDWARE "/dev/simulated-hardware.json"
#define VISIBLE "/dev/simulated-visible-gpus"
#define MODULE "/run/simulated-nvidia/module"
#define XIDS "/run/simulated-nvidia/xids"

enum { SUCCESS, UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, NOT_FOUND = 6, INSUFFICIENT_SIZE,
       DRIVER_NOT_LOADED = 9, TIMEOUT };
enum { SINGLE_BIT_ECC = 1, DOUBLE_BIT_ECC = 2, XID_CRITICAL_ERROR = 8 };
enum { TOPOLOGY_NODE = 40, TOPOLOGY_SYSTEM = 50 };
enum { MOST_GPUS = 32, TEXT = 16384, POLL_MS = 100 };

typedef struct { unsigned index, domain, bus, slot; int numa; char uuid[48]; } Gpu;
typedef struct { size_t seen; unsigned watched; } EventSet;
typedef struct { Gpu *gpu; unsigned long long type, data; unsigned gpu_instance, compute_instance; } Event;
typedef struct { unsigned long long total, free, used; } Memory;
typedef struct { char legacy_id[16]; unsigned domain, bus, slot, device, subsystem; char id[32]; } PciInfo;

static Gpu gpus[MOST_GPUS];
static unsigned count, memory_mib, nvlinks;
static int users;
static char model[96];

static char *load(const char *path, char *text) {
    int file = open(path, 0);
    long size = file < 0 ? 0 : read(file, text, TEXT - 1);
    if (file >= 0) close(file);
    text[size > 0 ? size : 0] = 0;
    return text;
}

static char *value_of(const char *key, const char *json) { return strchr(strstr(json, key), ' ') + 1; }

static int copy(const char *text, char *to, unsigned room) {
    if (strlen(text) >= room) return INSUFFICIENT_SIZE;
    snprintf(to, room, "%s", text);
    return SUCCESS;
}

static void find_gpus(const char *hardware) {
    char visible[TEXT], numa[TEXT], path[64], *name = value_of("\"gpu_name\"", hardware) + 1;
    snprintf(model, sizeof model, "%.*s", (int)strcspn(name, "\""), name);
    memory_mib = atoi(value_of("\"memory_mib\"", hardware));
    nvlinks = atoi(value_of("\"nvlinks\"", hardware));
    load(VISIBLE, visible);
    char *next = value_of("\"gpu_buses\"", hardware);
    for (int index = 0; index < atoi(value_of("\"gpus\"", hardware)) && index < MOST_GPUS; index++) {
        Gpu *gpu = &gpus[count];
        char *address = strchr(next, '"') + 1;
        gpu->index = index;
        gpu->domain = strtoul(address, &next, 16);
        gpu->bus = strtoul(next + 1, &next, 16);
        gpu->slot = strtoul(next + 1, &next, 16);
        next = strchr(next, '"') + 1;
        snprintf(path, sizeof path, "/sys/bus/pci/devices/%.12s/numa_node", address);
        gpu->numa = atoi(load(path, numa));
        snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-51a1a7ed-0000-0000-0000-%012d", index);
        count += !*visible || !strcmp(visible, "all") || strstr(visible, gpu->uuid);
    }
}

int nvmlInit_v2(void) {
    char text[TEXT];
    if (!*load(MODULE, text) || !*load(HARDWARE, text)) return DRIVER_NOT_LOADED;
    if (!*model) find_gpus(text);
    users++;
    return SUCCESS;
}

int nvmlShutdown(void) {
    if (!users) return UNINITIALIZED;
    users--;
    return SUCCESS;
}

const char *nvmlErrorString(int error) {
    switch (error) {
        case SUCCESS: return "Success";
        case UNINITIALIZED: return "Uninitialized";
        case INVALID_ARGUMENT: return "Invalid Argument";
        case NOT_SUPPORTED: return "Not Supported";
        case NOT_FOUND: return "Not Found";
        case INSUFFICIENT_SIZE: return "Insufficient Size";
        case DRIVER_NOT_LOADED: return "Driver Not Loaded";
        case TIMEOUT: return "Timeout";
    }
    return "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *found) {
    *found = count;
    return users ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu **gpu) {
    if (!users) return UNINITIALIZED;
    if (index >= count) return INVALID_ARGUMENT;
    *gpu = &gpus[index];
    return SUCCESS;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, Gpu **gpu) {
    for (unsigned index = 0; index < count; index++)
        if (!strcmp(uuid, gpus[index].uuid)) return nvmlDeviceGetHandleByIndex_v2(index, gpu);
    return NOT_FOUND;
}

int nvmlDeviceGetName(Gpu *gpu, char *name, unsigned room) { return copy(model, name, room); }
int nvmlDeviceGetUUID(Gpu *gpu, char *uuid, unsigned room) { return copy(gpu->uuid, uuid, room); }

int nvmlDeviceGetMinorNumber(Gpu *gpu, unsigned *minor) {
    *minor = gpu->index;
    return SUCCESS;
}

int nvmlDeviceGetMigMode(Gpu *gpu, unsigned *current, unsigned *pending) {
    *current = *pending = 0;
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(Gpu *gpu, Memory *memory) {
    memory->total = memory->free = (unsigned long long)memory_mib << 20;
    memory->used = 0;
    return SUCCESS;
}

int nvmlDeviceGetCudaComputeCapability(Gpu *gpu, int *major, int *minor) {
    *major = strstr(model, "B200") ? 10 : strstr(model, "A100") ? 8 : strstr(model, "V100") ? 7 : 9;
    *minor = 0;
    return SUCCESS;
}

int nvmlDeviceGetPciInfo_v3(Gpu *gpu, PciInfo *pci) {
    pci->domain = gpu->domain, pci->bus = gpu->bus, pci->slot = gpu->slot;
    pci->device = 0x10de, pci->subsystem = 0;
    snprintf(pci->legacy_id, sizeof pci->legacy_id, "%04X:%02X:%02X.0", gpu->domain, gpu->bus, gpu->slot);
    snprintf(pci->id, sizeof pci->id, "%08X:%02X:%02X.0", gpu->domain, gpu->bus, gpu->slot);
    return SUCCESS;
}

/* In the described servers, each GPU has a root port of its own. */
int nvmlDeviceGetTopologyCommonAncestor(Gpu *one, Gpu *other, int *level) {
    *level = one->numa == other->numa ? TOPOLOGY_NODE : TOPOLOGY_SYSTEM;
    return SUCCESS;
}

int nvmlDeviceGetNvLinkState(Gpu *gpu, unsigned link, int *is_active) {
    *is_active = 1;
    return !nvlinks ? NOT_SUPPORTED : link < nvlinks ? SUCCESS : INVALID_ARGUMENT;
}

/* The links end at NVSwitches, so none leads to another GPU. */
int nvmlDeviceGetNvLinkRemotePciInfo_v2(Gpu *gpu, unsigned link, PciInfo *pci) { return NOT_SUPPORTED; }

int nvmlDeviceGetSupportedEventTypes(Gpu *gpu, unsigned long long *types) {
    *types = SINGLE_BIT_ECC | DOUBLE_BIT_ECC | XID_CRITICAL_ERROR;
    return SUCCESS;
}

/* A set is told only of what happens after it was made. */
int nvmlEventSetCreate(EventSet **set) {
    char text[TEXT];
    *set = calloc(1, sizeof **set);
    (*set)->seen = strlen(load(XIDS, text));
    return SUCCESS;
}

int nvmlEventSetFree(EventSet *set) {
    free(set);
    return SUCCESS;
}

int nvmlDeviceRegisterEvents(Gpu *gpu, unsigned long long types, EventSet *set) {
    if (types & XID_CRITICAL_ERROR) set->watched |= 1u << gpu->index;
    return SUCCESS;
}

static int next_xid(EventSet *set, Event *event) {
    char text[TEXT], *end, *code;
    size_t size = strlen(load(XIDS, text));
    while (set->seen < size && (end = strchr(text + set->seen, '\n'))) {
        unsigned index = strtoul(text + set->seen, &code, 10);
        set->seen = end + 1 - text;
        for (Gpu *gpu = gpus; gpu < gpus + count; gpu++)
            if (gpu->index == index && set->watched >> index & 1) {
                *event = (Event){gpu, XID_CRITICAL_ERROR, atoi(code), 0xFFFFFFFF, 0xFFFFFFFF};
                return 1;
            }
    }
    return 0;
}

int nvmlEventSetWait_v2(EventSet *set, Event *event, unsigned timeout_ms) {
    for (unsigned waited = 0; !next_xid(set, event); waited += POLL_MS) {
        if (waited >= timeout_ms) return TIMEOUT;
        usleep(POLL_MS * 1000);
    }
    return SUCCESS;
}

/* NVIDIA's Go bindings tell the library by the presence of this name. */
int nvmlInit(void) { return nvmlInit_v2(); }
