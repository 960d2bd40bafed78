/* What needs no engine: fields, error codes, names and the library's version. */
#include "compat/libdcgm/session.h"
#include "model/dcgm_errors.h"
#include "model/fields/dcgm_meta.h"

#include <string.h>

/* Callers keep the pointers, so these last as long as the library. */
static struct {
    dcgm_field_meta_t meta;
    dcgm_field_output_format_t format;
} fields[DCGM_FI_MAX_FIELDS];
static dcgm_error_meta_t errors[DCGM_FR_ERROR_SENTINEL];
static pthread_once_t tables = PTHREAD_ONCE_INIT;

static void fill_tables(void)
{
    static const char *const suggestions[] = {
        [ERROR_NONE] = "",
        [ERROR_MONITOR] = "Keep an eye on it; the GPU can go on working.",
        [ERROR_ISOLATE] = "Take the GPU out of service.",
        [ERROR_UNKNOWN] = "",
        [ERROR_TRIAGE] = "Find the cause; warpgauge health gives the evidence.",
        [ERROR_CONFIG] = "Check how the node is set up.",
        [ERROR_RESET] = "Drain the GPU and reset it."};

    for (uint16_t id = 0; id < DCGM_FI_MAX_FIELDS; id++) {
        const struct dcgm_field_row *row = dcgm_field_by_id(id);
        dcgm_field_output_format_t *format = &fields[id].format;
        if (row == NULL)
            continue;
        fields[id].meta = (dcgm_field_meta_t){.fieldId = id,
                                              .fieldType = row->type,
                                              .size = row->size,
                                              .scope = row->is_of_entities,
                                              .nvmlFieldId = row->nvml_id,
                                              .entityLevel = row->entity_group,
                                              .valueFormat = format};
        TEXT_COPY(fields[id].meta.tag, row->long_tag);
        TEXT_COPY(format->shortName, row->tag);
        TEXT_COPY(format->unit, row->unit);
        format->width = row->width;
    }
    for (unsigned id = 0; id < ARRAY_LEN(errors); id++) {
        const struct dcgm_error *error = dcgm_error_of_id(id);
        /* The library calls the priority of "no error" unknown, where the exporter says none. */
        enum error_severity severity = id == DCGM_FR_OK ? ERROR_UNKNOWN : error->severity;
        errors[id] = (dcgm_error_meta_t){id, error->code, suggestions[severity], (int32_t)severity,
                                         (int32_t)error->category};
    }
}

int32_t DcgmFieldsInit(void)
{
    pthread_once(&tables, fill_tables);
    return DCGM_ST_OK;
}

/* The tables take nothing that could be given back, and another thread may be reading them. */
int32_t DcgmFieldsTerm(void)
{
    return DCGM_ST_OK;
}

const dcgm_field_meta_t *DcgmFieldGetById(uint16_t fieldId)
{
    DcgmFieldsInit();
    return fieldId < ARRAY_LEN(fields) && fields[fieldId].meta.fieldType != 0
               ? &fields[fieldId].meta
               : NULL;
}

const dcgm_field_meta_t *DcgmFieldGetByTag(const char *tag)
{
    for (uint16_t id = 0; id < DCGM_FI_MAX_FIELDS && tag != NULL; id++) {
        const dcgm_field_meta_t *meta = DcgmFieldGetById(id);
        if (meta != NULL && strcmp(meta->tag, tag) == 0)
            return meta;
    }
    return NULL;
}

const char *DcgmFieldsGetEntityGroupString(dcgm_field_entity_group_t entityGroupId)
{
    static const char *const names[DCGM_FE_COUNT] = {
        "None", "GPU", "vGPU", "Switch", "GPU_I", "GPU_CI", "LINK", "CPU", "CPU_CORE", "ConnectX"};

    return names[entityGroupId < DCGM_FE_COUNT ? entityGroupId : DCGM_FE_NONE];
}

const dcgm_error_meta_t *dcgmGetErrorMeta(dcgmError_t error)
{
    DcgmFieldsInit();
    return error < DCGM_FR_ERROR_SENTINEL ? &errors[error] : NULL;
}

dcgmErrorSeverity_t dcgmErrorGetPriorityByCode(uint32_t code)
{
    const dcgm_error_meta_t *meta = dcgmGetErrorMeta(code);

    return meta != NULL ? (dcgmErrorSeverity_t)meta->severity : DCGM_ERROR_UNKNOWN;
}

dcgmErrorCategory_t dcgmErrorGetCategoryByCode(uint32_t code)
{
    const dcgm_error_meta_t *meta = dcgmGetErrorMeta(code);

    return meta != NULL ? (dcgmErrorCategory_t)meta->category : DCGM_FR_EC_NONE;
}

/* The code's name, which is a safe format whatever arguments come with it. */
const char *dcgmErrorGetFormatMsgByCode(uint32_t code)
{
    const dcgm_error_meta_t *meta = dcgmGetErrorMeta(code);

    return meta != NULL ? meta->msgFormat : NULL;
}

dcgmReturn_t dcgmModuleIdToName(dcgmModuleId_t id, const char **name)
{
    static const char *const names[DcgmModuleIdCount] = {
        "Core",   "NvSwitch", "VGPU",      "Introspection", "Health", "Policy",
        "Config", "Diag",     "Profiling", "SysMon",        "MnDiag"};

    if (name == NULL || id >= DcgmModuleIdCount)
        return DCGM_ST_BADPARAM;
    *name = names[id];
    return DCGM_ST_OK;
}
