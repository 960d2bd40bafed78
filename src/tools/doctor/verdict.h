/* What doctor concludes from the engine's status, as docs/reference/api.md describes it. */
#pragma once

#include "model/documents/status.h"

/* Also the exit status. */
enum diagnosis {
    DIAGNOSIS_WELL,
    DIAGNOSIS_DEGRADED,
    DIAGNOSIS_UNUSABLE,
};

enum diagnosis diagnose_gpu(const struct doc_gpu *gpu);
enum diagnosis diagnose_node(const struct doc_status *status);
const char *diagnosis_name(enum diagnosis diagnosis);

/* The GPU's fields, less those that are read for its MIG instances instead. */
doc_fields fields_of_whole_gpu(struct arena *arena, const struct doc_gpu *gpu);

/* Those, and the fields of its instances. */
doc_fields fields_to_judge(struct arena *arena, const struct doc_gpu *gpu);
