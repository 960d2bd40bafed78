/* Whole rounds of the device lane, on a fake driver. */
#include "unit.h"

#include "sources/nvidia/abi/nvml.h"
#include "sources/nvidia/common/source.h"

#include <stdio.h>

enum {
    FIRST_PID = 1 << 23 /* beyond any real one */
};

static unsigned running_pid;

static int fake_handle(unsigned index, struct nvml_device **device)
{
    *device = (struct nvml_device *)&running_pid;
    return NVML_OK;
}

static int fake_uuid(struct nvml_device *device, char *text, unsigned size)
{
    snprintf(text, size, "GPU-0");
    return NVML_OK;
}

static int fake_memory(struct nvml_device *device, struct nvml_memory_v2 *memory)
{
    *memory = (struct nvml_memory_v2){.total = 100 * MIB, .free = 80 * MIB, .used = 20 * MIB};
    return NVML_OK;
}

static int fake_list(struct nvml_device *device, unsigned *count, struct nvml_process *records)
{
    *count = 1;
    records[0] = (struct nvml_process){running_pid, 20 * MIB, UINT32_MAX, UINT32_MAX};
    return NVML_OK;
}

/* The pid that the round lists, or 0. */
static unsigned run_round(void *lane, bool lists, bool is_for_incident)
{
    static struct reply reply;
    struct measurement used = {.field_id = FIELD_MEMORY_USED};
    const struct request request = {.for_recorder = true,
                                    .list_processes = lists,
                                    .renew_processes = is_for_incident,
                                    .field_count = 1};

    reply = (struct reply){0};
    assert_int_equal(nvml_source.collect(lane, &request, &used, &reply), STATUS_OK);
    return reply.lists_processes ? reply.processes.items[0].pid : 0;
}

static void an_incident_renews_the_kept_processes_even_if_its_own_round_lists_none(void **state)
{
    static struct reply opened;

    nvml = (struct nvml_table){.nvmlDeviceGetHandleByIndex_v2 = fake_handle,
                               .nvmlDeviceGetUUID = fake_uuid,
                               .nvmlDeviceGetMemoryInfo_v2 = fake_memory,
                               .nvmlDeviceGetComputeRunningProcesses_v3 = fake_list};
    void *lane = nvml_source.open(&(struct request){0}, &opened);
    assert_non_null(lane);
    running_pid = FIRST_PID;
    run_round(lane, true, false);
    run_round(lane, true, false);
    running_pid++;
    assert_int_equal(run_round(lane, true, false), FIRST_PID);
    assert_int_equal(run_round(lane, false, true), 0);
    assert_int_equal(run_round(lane, true, false), FIRST_PID + 1);
    running_pid++;
    assert_int_equal(run_round(lane, true, true), FIRST_PID + 2);
    nvml_source.close(lane);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_incident_renews_the_kept_processes_even_if_its_own_round_lists_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
