#include "inject/fault_table.h"

#include "base/clock.h"
#include "inject/fault_slots.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#define FORMAT UINT64_C(0x32544c5541464757) /* "WGFAULT2": the digit is the version */
#define BEING_WRITTEN 0
#define XID_KEPT_NS (60 * SECOND) /* by then every listener has had it */

/* A writer that dies costs one slot. A reader keeps a copy only if the serial stayed the same. */
struct slot {
    _Atomic uint64_t serial;
    _Atomic int64_t cleared_ns;
    _Atomic int64_t fired;
    struct fault fault;
};

struct fault_table {
    _Atomic uint64_t format;
    _Atomic uint64_t last_serial;
    _Atomic size_t used;
    struct slot slots[FAULT_SLOTS];
};
_Static_assert(sizeof(struct fault_table) < MIB, "the file's owner may use what lies past 1 MiB");

struct fault_table *fault_table_map(int fd, struct buffer *error)
{
    /* Unlike ftruncate, this cannot shrink a file that another process has just grown. */
    int failure = posix_fallocate(fd, 0, sizeof(struct fault_table));
    struct fault_table *table = MAP_FAILED;
    uint64_t format = 0;

    if (failure == 0)
        table = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (table == MAP_FAILED) {
        buffer_printf(error, "cannot map the fault table: %s",
                      strerror(failure != 0 ? failure : errno));
        return NULL;
    }
    if (!atomic_compare_exchange_strong(&table->format, &format, FORMAT) && format != FORMAT) {
        buffer_add(error, "the file is not a fault table of this version of warpgauge");
        fault_table_unmap(table);
        return NULL;
    }
    return table;
}

void fault_table_unmap(struct fault_table *table)
{
    if (table != NULL)
        munmap(table, sizeof(*table));
}

bool fault_table_next(struct fault_table *table, size_t *cursor, struct fault_entry *out)
{
    while (*cursor < table->used && *cursor < FAULT_SLOTS) {
        struct slot *slot = &table->slots[*cursor];

        out->slot = (*cursor)++;
        out->serial = slot->serial;
        out->fault = slot->fault;
        out->fault.end_ns = min_i64(out->fault.end_ns, slot->cleared_ns);
        out->fired = slot->fired;
        atomic_thread_fence(memory_order_acquire);
        if (out->serial != BEING_WRITTEN && out->serial == slot->serial)
            return true;
    }
    return false;
}

bool fault_table_fire(struct fault_table *table, const struct fault_entry *entry)
{
    struct slot *slot = &table->slots[entry->slot];
    /* An Xid's count holds for each listener, who keeps it. */
    int64_t limit = entry->fault.kind == FAULT_XID ? 0 : entry->fault.count;
    int64_t fired = slot->fired;

    do {
        if (slot->serial != entry->serial || (limit != 0 && fired >= limit))
            return false;
    } while (!atomic_compare_exchange_weak(&slot->fired, &fired, fired + 1));
    return true;
}

bool fault_table_has_ended(struct fault_table *table, const struct fault_entry *entry)
{
    struct slot *slot = &table->slots[entry->slot];

    return slot->serial != entry->serial ||
           clock_now_ns() >= min_i64(entry->fault.end_ns, slot->cleared_ns);
}

bool fault_entry_is_active(const struct fault_entry *entry, int64_t now_ns)
{
    const struct fault *fault = &entry->fault;
    bool spent = fault->count != 0 && entry->fired >= fault->count;

    return fault->begin_ns <= now_ns && now_ns < fault->end_ns && !spent;
}

/* Ended faults go last and oldest first: a window that is still open may overlap a recent one. */
static struct slot *reclaim_slot(struct fault_table *table)
{
    struct fault_entry entry, oldest = {.fault.end_ns = clock_now_ns()};

    for (size_t cursor = 0; fault_table_next(table, &cursor, &entry);) {
        if (entry.fault.kind == FAULT_XID)
            entry.fault.end_ns = min_i64(entry.fault.end_ns, entry.fault.begin_ns + XID_KEPT_NS);
        if (entry.fault.end_ns <= oldest.fault.end_ns)
            oldest = entry;
    }
    struct slot *slot = &table->slots[oldest.slot];
    if (oldest.serial == BEING_WRITTEN ||
        !atomic_compare_exchange_strong(&slot->serial, &oldest.serial, BEING_WRITTEN))
        return NULL;
    return slot;
}

static struct slot *claim_slot(struct fault_table *table)
{
    size_t used = table->used;

    while (used < FAULT_SLOTS) {
        if (atomic_compare_exchange_weak(&table->used, &used, used + 1))
            return &table->slots[used];
    }
    return reclaim_slot(table);
}

bool fault_table_add(struct fault_table *table, const struct fault *fault, const char *uuid,
                     struct buffer *error)
{
    if (uuid != NULL && (fault->kind == FAULT_NO_DRIVER || fault->kind == FAULT_MISMATCH)) {
        buffer_printf(error, "the fault \"%s\" hits the whole driver, so it takes no GPU",
                      fault_kind_name(fault->kind));
        return false;
    }
    if (uuid != NULL && (uuid[0] == '\0' || strlen(uuid) >= sizeof(fault->uuid))) {
        buffer_printf(error, "a GPU's UUID must have 1 to %zu bytes", sizeof(fault->uuid) - 1);
        return false;
    }

    struct slot *slot = claim_slot(table);
    if (slot == NULL) {
        buffer_printf(error, "there are %d faults already; clear some first", FAULT_SLOTS);
        return false;
    }
    slot->fault = *fault;
    TEXT_COPY(slot->fault.uuid, uuid != NULL ? uuid : "");
    slot->cleared_ns = NEVER;
    slot->fired = 0;
    slot->serial = ++table->last_serial;
    return true;
}

void fault_table_clear(struct fault_table *table, const char *uuid)
{
    struct fault_entry entry;
    int64_t now_ns = clock_now_ns();

    for (size_t cursor = 0; fault_table_next(table, &cursor, &entry);) {
        if (entry.fault.end_ns > now_ns && (uuid == NULL || strcmp(uuid, entry.fault.uuid) == 0))
            table->slots[entry.slot].cleared_ns = now_ns;
    }
}
