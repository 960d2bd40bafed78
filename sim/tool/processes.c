#include "tool/processes.h"

enum {
    MAX_MEMORY_MIB = 1 << 24
};

static bool read_samples(const struct place *entry, struct process *out)
{
    struct place utilization = place_member(entry, "utilization");
    struct place sampled_pid = place_member(entry, "sampled_pid");
    int64_t percent = 0, pid = out->pid;

    if (!read_integer(&utilization, 0, 100, &percent) ||
        !read_integer(&sampled_pid, 1, INT32_MAX, &pid))
        return false;
    out->utilization = (unsigned)percent;
    out->sampled_pid = (unsigned)pid;
    return true;
}

static bool read_process(const struct place *entry, struct process *out)
{
    static const char *const keys[] = {"pid",         "name",     "memory_mib",
                                       "compute",     "graphics", "utilization",
                                       "sampled_pid", "instance", NULL};
    struct place pid = place_member(entry, "pid");
    struct place name = place_member(entry, "name");
    struct place memory = place_member(entry, "memory_mib");
    struct place compute = place_member(entry, "compute");
    struct place graphics = place_member(entry, "graphics");
    struct place instance = place_member(entry, "instance");
    bool computes = true, draws = false;
    const char *text = "";
    int64_t number = 0, instance_id = 0;

    out->memory_mib = -1;
    if (!expect_object(entry, keys) || !read_integer(&pid, 1, INT32_MAX, &number) ||
        !read_text(&name, sizeof(out->name) - 1, &text) ||
        !read_integer(&memory, 0, MAX_MEMORY_MIB, &out->memory_mib) ||
        !read_integer(&instance, 0, INT32_MAX, &instance_id) || !read_flag(&compute, &computes) ||
        !read_flag(&graphics, &draws))
        return false;
    out->pid = (unsigned)number;
    out->instance = (unsigned)instance_id;
    out->kinds = (computes ? DOES_COMPUTE : 0) | (draws ? DOES_GRAPHICS : 0);
    TEXT_COPY(out->name, text);
    return pid.value != NULL ? read_samples(entry, out)
                             : place_fail(&pid, "missing; a process needs one");
}

bool read_processes(const struct place *processes, struct gpu *gpu)
{
    if (!expect_array(processes, MAX_PROCESSES))
        return false;
    for (; gpu->process_count < json_array_size(processes->value); gpu->process_count++) {
        struct place entry = place_element(processes, gpu->process_count);
        if (!read_process(&entry, &gpu->processes[gpu->process_count]))
            return false;
    }
    return true;
}
