#include "model/fields/processes.h"

#include <stdlib.h>

const struct field processes_field = {.id = FIELD_PROCESSES,
                                      .kind = KIND_DEVICE,
                                      .name = "processes",
                                      .help = "The processes that use the GPU."};

const char *processes_root(void)
{
    const char *root = getenv(PROC_ROOT_VARIABLE);

    return root != NULL && root[0] != '\0' ? root : "/proc";
}
