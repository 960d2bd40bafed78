/* What is wrong or missing, in sentences. Rows with the same trouble share a note. */
#pragma once

#include "base/buffer.h"
#include "model/documents/incident.h"
#include "tools/top/rows.h"

/* In the order in which they are listed. */
enum note_rank {
    NOTE_FAILURE,
    NOTE_WARNING, /* of health, or a reading that is missing through a fault */
    NOTE_SLOW,
    NOTE_WASTE, /* the other findings */
    NOTE_PAST_FAULT,
    NOTE_REMARK, /* such as something that the hardware lacks, or is still to come */
};

struct note_entry {
    struct buffer gpus; /* "0,1/2", of rows' labels; empty for the whole node */
    struct buffer text;
    struct buffer remedy;
    enum note_rank rank;
};

/* Starts zeroed. */
struct notes {
    struct note_entry *items;
    size_t count;
};

void notes_gather(struct notes *notes, const struct doc_status *status, const top_rows *rows);

/* Adds the last few incidents that have ended within a day. The open ones are in the status. */
void notes_add_past(struct notes *notes, const struct doc_incidents *recorded,
                    const top_rows *rows);
void notes_clear(struct notes *notes);

/* Appends "GPU 0,1: text". */
void note_format(const struct note_entry *note, struct buffer *out);
