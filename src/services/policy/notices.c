#include "services/policy/notices.h"

void notice_log_add(struct notice_log *log, struct doc_notice notice)
{
    if (log->ring == NULL)
        log->ring = xcalloc(NOTICES_KEPT, sizeof(*log->ring));
    log->ring[log->count++ % NOTICES_KEPT] = notice;
}

void notice_log_clear(struct notice_log *log)
{
    free(log->ring);
    *log = (struct notice_log){0};
}

struct doc_notices notice_log_read(const struct notice_log *log, struct optional_integer after,
                                   const doc_policies *policies, struct arena *arena)
{
    int64_t wanted = after.known ? after.value : log->count;
    int64_t first = max_i64(wanted, log->count - NOTICES_KEPT);
    struct doc_notices notices = {.cursor = log->count, .lost = first - wanted};

    for (int64_t at = first; at < log->count; at++) {
        const struct doc_notice *notice = &log->ring[at % NOTICES_KEPT];
        FOR_EACH(policy, *policies) {
            if (policy->gpu.known && policy->gpu.value == notice->gpu)
                *ARRAY_ADD(arena, &notices.list) = *notice;
        }
    }
    return notices;
}
