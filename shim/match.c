#include "match.h"

#include "base/clock.h"
#include "base/log.h"
#include "gpus.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct fault_table *table;
static int64_t process_start_ns;

static void map_table(void)
{
    const char *path = secure_getenv(FAULT_TABLE_VARIABLE);
    struct buffer error = {0};

    process_start_ns = clock_now_ns();
    if (path == NULL)
        return;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        buffer_add(&error, strerror(errno));
    } else {
        table = fault_table_map(fd, &error);
        close(fd);
    }
    if (table == NULL)
        log_error("no fault will be injected: %s: %s", path, error.data);
    buffer_free(&error);
}

void match_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, map_table);
}

int64_t match_process_start_ns(void)
{
    return process_start_ns;
}

static bool asks_for_field(const struct call *call, int64_t field)
{
    if (call->symbol != SYMBOL_nvmlDeviceGetFieldValues)
        return false;
    const struct nvml_field_value *entries = call->arguments[2].pointer;
    for (int i = 0; entries != NULL && i < (int)call->arguments[1].word; i++) {
        if (entries[i].id == field)
            return true;
    }
    return false;
}

static bool aims_at(const struct fault *fault, const struct call *call)
{
    if (fault->end_ns <= fault->begin_ns)
        return false;
    if (fault->uuid[0] != '\0' && (call->gpu == NULL || strcmp(fault->uuid, call->gpu->uuid) != 0))
        return false;
    if (fault->call[0] != '\0' && strcmp(fault->call, symbol_name(call->symbol)) != 0)
        return false;
    if (fault->field != 0 && !asks_for_field(call, fault->field))
        return false;
    if (fault->until == UNTIL_SESSION)
        return call->session_ns <= fault->begin_ns;
    return fault->until != UNTIL_WORKER || process_start_ns <= fault->begin_ns;
}

bool match_next(const struct call *call, size_t *cursor, struct fault_entry *out)
{
    while (table != NULL && fault_table_next(table, cursor, out)) {
        if (aims_at(&out->fault, call))
            return true;
    }
    return false;
}

bool match_is_active(const struct fault_entry *entry)
{
    int64_t now_ns = clock_now_ns();

    return entry->fault.begin_ns <= now_ns && now_ns < entry->fault.end_ns;
}

bool match_has_ended(const struct fault_entry *entry)
{
    return fault_table_has_ended(table, entry);
}

bool match_fire(const struct fault_entry *entry)
{
    return fault_table_fire(table, entry);
}

bool match_fire_kind(const struct call *call, enum fault_kind kind)
{
    struct fault_entry entry;

    for (size_t cursor = 0; match_next(call, &cursor, &entry);) {
        if (entry.fault.kind == kind && match_is_active(&entry) && match_fire(&entry))
            return true;
    }
    return false;
}

double match_live_share(const struct call *call, enum fault_kind kind, int64_t from_ns,
                        int64_t to_ns)
{
    struct fault_entry entry;
    int64_t longest_ns = 0;

    for (size_t cursor = 0; match_next(call, &cursor, &entry);) {
        int64_t overlap_ns =
            min_i64(to_ns, entry.fault.end_ns) - max_i64(from_ns, entry.fault.begin_ns);
        if (entry.fault.kind == kind && overlap_ns > 0 && match_fire(&entry))
            longest_ns = max_i64(longest_ns, overlap_ns);
    }
    return longest_ns > 0 ? 1 - (double)longest_ns / (double)(to_ns - from_ns) : 1;
}
