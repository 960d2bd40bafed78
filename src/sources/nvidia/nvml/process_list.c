#include "sources/nvidia/nvml/process_list.h"

#include "sources/nvidia/nvml/mig.h"
#include "sources/nvidia/nvml/process_owner.h"
#include "sources/nvidia/nvml/process_utilization.h"

#include <stdlib.h>
#include <string.h>

#define STEADY_LIST_NS (5 * SECOND)

enum {
    FIRST_CAPACITY = 1024,
    MAX_CAPACITY = 16384,
    /* Early 535 drivers write records with a further member, under the same function names. */
    LONG_RECORD_BYTES = sizeof(struct nvml_process) + sizeof(uint64_t),
};

struct found {
    struct gpu_process *items;
    size_t count;
};

typedef int list_call(struct nvml_device *device, unsigned *count, void *records);

#define LIST_CALL(function, symbol)                                                 \
    static int function(struct nvml_device *device, unsigned *count, void *records) \
    {                                                                               \
        int result = NVML(symbol##_v3, (device, count, records));                   \
        if (result == NVML_FUNCTION_NOT_FOUND)                                      \
            result = NVML(symbol##_v2, (device, count, records));                   \
        return result;                                                              \
    }

LIST_CALL(list_compute, nvmlDeviceGetComputeRunningProcesses)
LIST_CALL(list_graphics, nvmlDeviceGetGraphicsRunningProcesses)

static struct nvml_process record_at(const char *records, size_t stride, size_t index)
{
    struct nvml_process record;

    memcpy(&record, records + index * stride, sizeof(record));
    return record;
}

/* With the right stride, every record has a pid and the zeroed buffer resumes after the last. */
static bool stride_fits(const char *records, size_t stride, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        unsigned pid = record_at(records, stride, i).pid;
        if (pid == 0 || pid > INT32_MAX)
            return false;
    }
    return record_at(records, stride, count).pid == 0;
}

static void add(struct found *found, struct nvml_process record)
{
    /* All ones stands for "not available". */
    int64_t bytes = record.memory_bytes < INT64_MAX ? (int64_t)record.memory_bytes : -1;
    int instance_id = record.gpu_instance <= INT32_MAX ? (int)record.gpu_instance : -1;

    for (size_t i = 0; i < found->count; i++) {
        if (found->items[i].pid == record.pid && found->items[i].instance_id == instance_id) {
            found->items[i].memory_bytes = max_i64(found->items[i].memory_bytes, bytes);
            return;
        }
    }
    found->items = xrealloc(found->items, found->count + 1, sizeof(*found->items));
    found->items[found->count++] =
        (struct gpu_process){.memory_bytes = bytes, .pid = record.pid, .instance_id = instance_id};
}

static enum status add_records(const char *records, size_t count, size_t capacity,
                               struct found *found, struct reason *why)
{
    static const size_t strides[] = {sizeof(struct nvml_process), LONG_RECORD_BYTES};

    for (size_t s = 0; s < ARRAY_LEN(strides) && count <= capacity; s++) {
        if (!stride_fits(records, strides[s], count))
            continue;
        for (size_t i = 0; i < count; i++)
            add(found, record_at(records, strides[s], i));
        return STATUS_OK;
    }
    return reason_set(why, STATUS_IMPLAUSIBLE, "the driver's process list has no known layout");
}

static enum status gather(struct nvml_device *device, list_call *call, struct found *found,
                          struct reason *why)
{
    for (unsigned capacity = FIRST_CAPACITY;;) {
        char *records = xcalloc(capacity + 1, LONG_RECORD_BYTES);
        unsigned count = capacity;
        int result = call(device, &count, records);
        enum status status = nvml_check(result, why);
        if (status == STATUS_OK)
            status = add_records(records, count, capacity, found, why);
        free(records);
        if (result != NVML_INSUFFICIENT_SIZE)
            return status;
        if (capacity == MAX_CAPACITY)
            return reason_set(why, STATUS_ERROR, "the driver wants room for more than %d processes",
                              MAX_CAPACITY);
        /* With room to spare, since more may start before the next call. */
        capacity = (unsigned)min_i64(2 * max_i64(count, capacity), MAX_CAPACITY);
    }
}

static int by_memory(const void *left, const void *right)
{
    const struct gpu_process *a = left, *b = right;

    if (a->memory_bytes != b->memory_bytes)
        return a->memory_bytes > b->memory_bytes ? -1 : 1;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

/* Only the program: its folder and options can be private. */
static void find_name(struct gpu_process *process)
{
    char text[1024] = "";

    if (NVML(nvmlSystemGetProcessName, (process->pid, text, sizeof(text) - 1)) != NVML_OK)
        return;
    char *options = strstr(text, " -");
    if (options != NULL)
        *options = '\0';
    TEXT_COPY(process->name, text[0] == '/' || text[0] == '.' ? basename(text) : text);
}

/* In MIG mode the GPU's own list takes privilege. Instances run no graphics. */
static void gather_instances(struct nvml_device *gpu, struct found *found, struct reason *why)
{
    struct mig_devices devices;
    enum status status = nvml_check(mig_list_devices(gpu, &devices), why);

    for (unsigned i = 0; i < devices.count && status == STATUS_OK; i++)
        status = gather(devices.handles[i], list_compute, found, why);
    why->status = status;
}

static void gather_whole(struct nvml_device *device, struct found *found, struct reason *why)
{
    if (gather(device, list_compute, found, why) != STATUS_OK)
        return;
    size_t computing = found->count;
    enum status status = gather(device, list_graphics, found, why);
    for (size_t i = computing; i < found->count; i++)
        found->items[i].only_draws = true;
    if (status == STATUS_OK || status == STATUS_UNSUPPORTED) /* a GPU with no graphics */
        *why = (struct reason){.status = STATUS_OK};
}

static void identify(struct gpu_process *process, const struct process_list *known)
{
    for (size_t i = 0; i < known->count; i++) {
        const struct gpu_process *earlier = &known->items[i];
        if (earlier->pid != process->pid)
            continue;
        TEXT_COPY(process->name, earlier->name);
        TEXT_COPY(process->job, earlier->job);
        TEXT_COPY(process->pod_uid, earlier->pod_uid);
        TEXT_COPY(process->container_id, earlier->container_id);
        return;
    }
    find_name(process);
    process_owner_find(process);
}

/* Replaces the list, and keeps what it knew of each process. */
static void list_anew(struct nvml_device *device, bool mig_on, struct process_list *list,
                      struct reason *why)
{
    struct found found = {0};

    if (mig_on)
        gather_instances(device, &found, why);
    else
        gather_whole(device, &found, why);
    list->total = why->status == STATUS_OK ? (unsigned)found.count : 0;
    unsigned count = (unsigned)min_i64(list->total, MAX_LISTED_PROCESSES);
    if (count > 0) {
        qsort(found.items, found.count, sizeof(*found.items), by_memory);
        for (size_t i = 0; i < count; i++) {
            found.items[i].utilization = -1;
            identify(&found.items[i], list);
        }
        memcpy(list->items, found.items, count * sizeof(*found.items));
    }
    list->count = count;
    free(found.items);
}

void process_list_read(struct nvml_device *device, bool mig_on, struct process_list *out,
                       struct reason *why)
{
    out->count = 0;
    list_anew(device, mig_on, out, why);
    if (out->count > 0)
        process_utilization_read(device, out);
}

/*
 * A process that starts, ends or grows changes the memory in use. The driver's list may lag behind
 * that, so it is trusted only from the second look at the same amount.
 */
bool process_list_renew(struct nvml_device *device, bool mig_on, int64_t used_mib, int64_t now_ns,
                        struct kept_processes *kept)
{
    bool is_steady = used_mib >= 0 && used_mib == kept->used_mib;
    struct reason why = {0};

    if (is_steady && now_ns < kept->holds_until_ns)
        return true;
    list_anew(device, mig_on, &kept->list, &why);
    kept->used_mib = used_mib;
    kept->holds_until_ns = is_steady && why.status == STATUS_OK ? now_ns + STEADY_LIST_NS : 0;
    return why.status == STATUS_OK;
}
