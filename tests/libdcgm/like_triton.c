/* like_triton [ADDRESS]: the calls of Triton's metrics. It prints what it got, as JSON. */
#include "must.h"

enum {
    FIELDS = 6
};

static void print_gpu(dcgmHandle_t handle, uint32_t gpu, const uint16_t *fields)
{
    static dcgmFieldValue_v1 values[FIELDS];
    dcgmDeviceAttributes_t attributes = {.version = dcgmDeviceAttributes_version3};

    MUST(dcgmGetDeviceAttributes(handle, gpu, &attributes));
    MUST(dcgmGetLatestValuesForFields(handle, (int32_t)gpu, fields, FIELDS, values));
    printf("\"%u\": {\"pciBusId\": \"%s\"", gpu, attributes.identifiers.pciBusId);
    for (int i = 0; i < FIELDS; i++) {
        MUST(values[i].status);
        printf(", \"%u\": %f", values[i].fieldId,
               values[i].fieldType == DCGM_FT_DOUBLE ? values[i].value.dbl
                                                     : (double)values[i].value.i64);
    }
    putchar('}');
}

int main(int count, char **arguments)
{
    static const uint16_t fields[FIELDS] = {160, 155, 156, 203, 252, 250};
    uint32_t gpus[DCGM_MAX_NUM_DEVICES];
    int32_t gpu_count;
    dcgmHandle_t handle;
    dcgmGpuGrp_t group;
    dcgmFieldGrp_t field_group;

    MUST(dcgmInit());
    MUST(count > 1 ? dcgmConnect(arguments[1], &handle)
                   : dcgmStartEmbedded(DCGM_OPERATION_MODE_MANUAL, &handle));
    MUST(dcgmGetAllDevices(handle, gpus, &gpu_count));
    MUST(dcgmGroupCreate(handle, DCGM_GROUP_DEFAULT, "gpus", &group));
    MUST(dcgmFieldGroupCreate(handle, FIELDS, fields, "fields", &field_group));
    MUST(dcgmWatchFields(handle, group, field_group, 2000000, 5, 5));
    MUST(dcgmUpdateAllFields(handle, 1));
    for (int32_t i = 0; i < gpu_count; i++) {
        putchar(i == 0 ? '{' : ',');
        print_gpu(handle, gpus[i], fields);
    }
    puts("}");
    MUST(dcgmGroupDestroy(handle, group));
    MUST(count > 1 ? dcgmDisconnect(handle) : dcgmStopEmbedded(handle));
    MUST(dcgmShutdown());
    return 0;
}
