/* Phrases about health that every command words alike. */
#pragma once

#include "model/documents/health.h"

struct phrase {
    char text[128];
};

/* "GPU 3", or "GPU at 00000000:17:00.0" for one that the driver does not list. */
struct phrase card_title(const struct doc_card *card);

/* "40 s", "12 min", "3 h", "9 days". */
struct phrase duration_text(double seconds);

/* A sentence on the time that a verdict does not cover; empty if there is none. */
struct phrase unwatched_sentence(const struct doc_verdict *health);
