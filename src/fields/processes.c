#include "fields/processes.h"

const struct field processes_field = {.id = FIELD_PROCESSES,
                                      .kind = KIND_DEVICE,
                                      .name = "processes",
                                      .help = "The processes that use the GPU."};
