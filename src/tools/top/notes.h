/* What is wrong or missing, in sentences. Rows with the same trouble share a note. */
#pragma once

#include "base/buffer.h"
#include "model/documents/incident.h"
#include "tools/top/rows.h"

struct note_entry {
    struct buffer gpus; /* "0,1/2", of rows' labels; empty for the whole node */
    struct buffer text;
    struct buffer remedy;
    bool is_fault; /* rather than something that the hardware lacks, or is still to come */
};

/* Starts zeroed. */
struct notes {
    struct note_entry *items;
    size_t count;
};

/* Faults come first. */
void notes_gather(struct notes *notes, const struct doc_status *status, const top_rows *rows);

/* Adds the last few incidents that have ended within a day. The open ones are in the status. */
void notes_add_past(struct notes *notes, const struct doc_incidents *recorded,
                    const top_rows *rows);
void notes_clear(struct notes *notes);

/* Appends "GPU 0,1: text". */
void note_format(const struct note_entry *note, struct buffer *out);
