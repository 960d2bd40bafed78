/* The latest notices of all policies, which any number of clients read by a cursor. */
#pragma once

#include "model/documents/policy.h"

enum {
    NOTICES_KEPT = 1024
};

/* Starts zeroed. */
struct notice_log {
    struct doc_notice *ring;
    int64_t count;
};

void notice_log_add(struct notice_log *log, struct doc_notice notice);
void notice_log_clear(struct notice_log *log);

/* Those from a cursor on that are of the policies' GPUs. With no cursor, just the cursor. */
struct doc_notices notice_log_read(const struct notice_log *log, struct optional_integer after,
                                   const doc_policies *policies, struct arena *arena);
