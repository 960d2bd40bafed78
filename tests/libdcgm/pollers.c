/*
 * dcgm_pollers: eight threads share the embedded handle, and poll GetValuesSince until standard
 * input ends. Each sample is a line: the thread, GPU, field, time and value. Each thread ends with
 * its cursor, and then "all" lists what the engine holds.
 */
#include "must.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    THREADS = 8
};

static dcgmHandle_t handle;
static dcgmFieldGrp_t field_group;
static atomic_bool is_over;

static int32_t print(dcgm_field_entity_group_t kind, uint32_t gpu, dcgmFieldValue_v1 *value,
                     int32_t count, void *name)
{
    MUST(kind != DCGM_FE_GPU || count != 1);
    if (value->status == DCGM_ST_NO_DATA)
        return 0;
    MUST(value->status);
    printf("%s %u %u %" PRId64 " %.17g\n", (char *)name, gpu, value->fieldId, value->ts,
           value->fieldType == DCGM_FT_DOUBLE ? value->value.dbl : (double)value->value.i64);
    return 0;
}

static void *poll_until_over(void *name)
{
    int64_t cursor = 0;

    /* At different paces, so that the calls fall at every moment between two samples. */
    for (useconds_t pause = 7000 * (useconds_t)(*(char *)name - '0' + 1); !is_over; usleep(pause))
        MUST(dcgmGetValuesSince_v2(handle, DCGM_GROUP_ALL_GPUS, field_group, cursor, &cursor, print,
                                   name));
    printf("%s cursor %" PRId64 "\n", (char *)name, cursor);
    return NULL;
}

static int32_t print_xid(dcgmPolicyCallbackResponse_v2 *response, uint64_t data)
{
    (void)data;
    printf("xid %u\n", response->val.xid.errnum);
    return 0;
}

int main(void)
{
    static const uint16_t fields[] = {150, 155, 1004};
    static char names[THREADS][2] = {"0", "1", "2", "3", "4", "5", "6", "7"};
    dcgmPolicy_v1 policy = {.version = dcgmPolicy_version1, .condition = DCGM_POLICY_COND_XID};
    pthread_t threads[THREADS];
    int64_t cursor;

    setvbuf(stdout, NULL, _IOLBF, 0);
    MUST(dcgmInit());
    MUST(dcgmStartEmbedded(DCGM_OPERATION_MODE_AUTO, &handle));
    MUST(dcgmFieldGroupCreate(handle, 3, fields, "polled", &field_group));
    MUST(dcgmWatchFields(handle, DCGM_GROUP_ALL_GPUS, field_group, 100000, 3600, 0));
    /* With the library's own thread, nine take turns at the socket. */
    policy.parms[DCGM_POLICY_COND_IDX_XID].val.boolean = 1;
    MUST(dcgmPolicySet(handle, DCGM_GROUP_ALL_GPUS, &policy, 0));
    MUST(dcgmPolicyRegister_v2(handle, DCGM_GROUP_ALL_GPUS, DCGM_POLICY_COND_XID, print_xid, 0));
    for (int i = 0; i < THREADS; i++)
        MUST(pthread_create(&threads[i], NULL, poll_until_over, names[i]));
    for (char ignored; read(STDIN_FILENO, &ignored, 1) > 0;)
        continue;
    is_over = 1;
    for (int i = 0; i < THREADS; i++)
        MUST(pthread_join(threads[i], NULL));
    MUST(dcgmGetValuesSince_v2(handle, DCGM_GROUP_ALL_GPUS, field_group, 0, &cursor, print, "all"));
    MUST(dcgmShutdown());
    return 0;
}
