#include "tool/faults.h"

#include "base/util.h"

static struct field_setting *find_setting(struct gpu *gpu, unsigned id)
{
    for (unsigned i = 0; i < gpu->field_count; i++) {
        if (gpu->fields[i].id == id)
            return &gpu->fields[i];
    }
    return NULL;
}

bool gpu_set_field(struct gpu *gpu, unsigned id, int64_t value)
{
    struct field_setting *setting = find_setting(gpu, id);

    if (setting == NULL && gpu->field_count == MAX_FIELD_SETTINGS)
        return false;
    *(setting != NULL ? setting : &gpu->fields[gpu->field_count]) =
        (struct field_setting){id, true, value};
    atomic_thread_fence(memory_order_release); /* readers take no lock */
    gpu->field_count += setting == NULL;
    return true;
}

void gpu_reset(struct gpu *gpu, int64_t now_ns)
{
    /* NVML's ids of the volatile ECC totals, pending repairs and the recovery action. */
    static const unsigned cured[] = {3, 4, 31, 144, 230};

    for (size_t i = 0; i < ARRAY_LEN(cured); i++) {
        if (find_setting(gpu, cured[i]) != NULL)
            find_setting(gpu, cured[i])->value = 0;
    }
    gpu->links_down = 0;
    gpu->joules_before = -timeline_total(&gpu->timeline, now_ns).of[Q_POWER_W];
}
