/* What surrounds every public call: the lock, the error text and the way out of a lack of memory.
 */
#pragma once

#include "base/util.h"

#include <warpgauge.h>

/* The arguments of any public function, none of them checked yet. */
struct library_call {
    warpgauge_handle handle;
    const char *name;
    const char *const *names, *const *entities;
    size_t count, entity_count, row;
    uint32_t interval_ms;
    void *out;
};

typedef warpgauge_result call_body(const struct library_call *call);

warpgauge_result guard_run(call_body *body, const struct library_call *call);

/* For a body that stores a new handle in call->out, which it then need not check. */
warpgauge_result guard_open(call_body *body, const struct library_call *call);

/* The rest is for bodies. */

/* Sets the error text and returns `result`. */
warpgauge_result guard_fail(warpgauge_result result, const char *format, ...) PRINTF_LIKE(2, 3);

warpgauge_result guard_name(const char *name, const char *what);
warpgauge_result guard_names(const char *const *names, size_t count, size_t most, const char *what);
