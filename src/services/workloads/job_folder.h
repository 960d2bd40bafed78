/* One reading of the job-mapping directory, which has a file of job ids for each device. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* A new array of the jobs' claims. `problems` gets a line for whatever is left out. */
json_t *job_folder_read(const char *path, struct buffer *problems);
