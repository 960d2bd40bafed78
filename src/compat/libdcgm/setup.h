/*
 * What an embedded caller has set up in its engine: groups, field groups, watches, health masks and
 * policies. It is kept so that another engine can be given the same. One thread uses it at a time.
 */
#pragma once

#include "compat/libdcgm/link.h"

/* Starts zeroed. */
struct dcgm_setup {
    struct setup_item *items; /* the oldest first */
    bool is_incomplete;
    struct wire_hardware hardware; /* the GPUs as the caller knows them */
};

void setup_clear(struct dcgm_setup *setup);

bool setup_is_changed_by(enum wire_command command);

/* For such a command, once it has succeeded. What it created gets the caller's id. */
dcgmReturn_t setup_note(struct dcgm_setup *setup, struct dcgm_link *link, enum wire_command command,
                        void *message, struct wire_rest *rest);

/* DCGM_ST_GPU_IS_LOST if an id would now mean another GPU, or none. */
dcgmReturn_t setup_restore(struct dcgm_setup *setup, struct dcgm_link *link);
