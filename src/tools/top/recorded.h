/* What the engine's recorder has kept. It is asked on a connection of its own, beside the rounds.
 */
#pragma once

#include "tools/top/feed.h"
#include "tools/top/history.h"

struct top_recorded {
    struct rpc_reply latest; /* with the list of incidents, or zeroed */

    /* Private. */
    struct client client;
    bool is_asking;
    int64_t due_ns;
};

/* Fills an empty history with the engine's, if it has one. It waits for the answer. */
void top_recorded_open(struct top_recorded *recorded, const struct top_feed *feed,
                       struct history *history);
void top_recorded_close(struct top_recorded *recorded);

/* Keeps the incidents up to date, and never waits. */
void top_recorded_update(struct top_recorded *recorded, const struct top_feed *feed);
