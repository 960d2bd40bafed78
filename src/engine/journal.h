/* A GPU's recent events, for the log and for `doctor`. */
#pragma once

#include "engine/policy/monitor.h"
#include "sources/nvidia/xid/xid.h"

enum {
    JOURNAL_CAPACITY = 32
};

/* A lower grade never pushes a higher one out of its share of the journal. */
enum journal_grade {
    GRADE_ROUTINE,
    GRADE_FAULT,
    GRADE_GRAVE,
    GRADE_COUNT
};

struct journal_entry {
    uint64_t serial; /* from 1 */
    enum journal_grade grade;
    int64_t wall_ns, at_ns;
    enum happening what;
    enum source source; /* SOURCE_COUNT if it is about the whole GPU */
    enum status status; /* of a fault; otherwise STATUS_OK */
    unsigned xid;
    uint64_t count; /* a burst of one Xid is one entry */
    int64_t latest_ns;
    bool has_process;
    char text[320];
};

/* Starts zeroed, apart from the GPU's number. */
struct journal {
    unsigned gpu;
    struct journal_entry *entries; /* oldest first */
    size_t count;
    uint64_t last_serial;
};

void journal_clear(struct journal *journal);
void journal_add_note(struct journal *journal, const struct note *note,
                      const struct identity *about);
void journal_add_xid(struct journal *journal, const struct xid *xid, bool counted, bool grave);
void journal_add_control(struct journal *journal, const char *text);

size_t journal_count(const struct journal *journal);
const struct journal_entry *journal_at(const struct journal *journal,
                                       size_t index); /* oldest first */

/* "fault", "check", "rebuild", "new_worker", "recovery", "xid" or "control". Public. */
const char *happening_name(enum happening what);
