/* What a bug report needs, in one JSON document. It holds no environment and no command line. */
#pragma once

#include "model/documents/status.h"

/* Returns 0 or an errno value. A file that is there is replaced only by a whole bundle. */
int doctor_write_bundle(const char *path, const struct doc_status *status);
