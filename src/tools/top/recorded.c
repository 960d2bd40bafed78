#include "tools/top/recorded.h"

#include "model/history_columns.h"

#include <math.h>
#include <string.h>

#define PATIENCE_NS (2 * SECOND)
#define ASK_EVERY_NS (2 * SECOND)
#define LATE_SECONDS 3 /* the newest points are still being filled in */

static const struct doc_series *series_of(const struct doc_history *past, const struct top_row *row)
{
    const char *uuid = row->instance != NULL ? row->instance->uuid : row->gpu->card.uuid;

    FOR_EACH(series, past->series) {
        if (strcmp(series->uuid, uuid) == 0)
            return series;
    }
    return NULL;
}

/* One point of the history, in the form of a round's readings. */
static const doc_fields *fields_at(struct arena *arena, const struct doc_series *series,
                                   size_t point)
{
    doc_fields *fields = arena_alloc(arena, 1, sizeof(*fields));

    for (size_t i = 0; series != NULL && i < series->columns.count; i++) {
        const struct doc_history_column *column = &series->columns.items[i];
        enum history_column known = history_column_by_key(column->key);
        if (known == HISTORY_COLUMNS || point >= column->mean.count ||
            isnan(column->mean.items[point]))
            continue;
        *ARRAY_ADD(arena, fields) = (struct doc_field){
            .id = history_columns[known].field_id,
            .status = STATUS_OK,
            .value = scalar_real(column->mean.items[point] / history_columns[known].scale)};
    }
    return fields;
}

static void replay(struct history *history, const struct doc_history *past,
                   const struct top_feed *feed)
{
    for (int age = HISTORY_LENGTH; age-- > 0 && past->step > 0;) {
        double time = past->time - LATE_SECONDS - age * to_seconds(feed->interval_ns);
        if (time < past->start)
            continue;
        struct arena arena = {0};
        top_rows rows = rows_of(&arena, feed->latest.status);
        FOR_EACH(row, rows)
            row->fields = fields_at(&arena, series_of(past, row),
                                    (size_t)((time - past->start) / (double)past->step));
        history_add(history, &rows);
        arena_free(&arena);
    }
}

/* A private engine has no recorder. */
static bool connect_to(struct top_recorded *recorded, const struct top_feed *feed)
{
    return recorded->client.fd >= 0 ||
           (!feed->link.is_private &&
            client_connect_at_once(&recorded->client, feed->socket) == CLIENT_CONNECTED);
}

void top_recorded_open(struct top_recorded *recorded, const struct top_feed *feed,
                       struct history *history)
{
    static const enum history_column graphed[] = {
        COLUMN_UTILIZATION, COLUMN_SM,       COLUMN_TENSOR,     COLUMN_DRAM,
        COLUMN_PCIE_TX,     COLUMN_PCIE_RX,  COLUMN_NVLINK_TX,  COLUMN_NVLINK_RX,
        COLUMN_POWER,       COLUMN_SM_CLOCK, COLUMN_MEMORY_USED};
    /* Older history has whole minutes, which a short interval would draw as blocks. */
    int64_t longest = feed->interval_ns < 10 * SECOND ? HISTORY_FULL_SECONDS : HISTORY_DAY_SECONDS;
    struct rpc_request request = {
        .command = RPC_HISTORY,
        .history = {.last = min_i64(HISTORY_LENGTH * feed->interval_ns / SECOND, longest),
                    .gpus = feed->gpus}};
    struct arena arena = {0};
    struct rpc_reply reply = {0};

    *recorded = (struct top_recorded){.client.fd = -1};
    for (size_t i = 0; i < ARRAY_LEN(graphed); i++)
        *ARRAY_ADD(&arena, &request.history.columns) = history_columns[graphed[i]].key;
    if (connect_to(recorded, feed) &&
        client_call(&recorded->client, &request, &reply, PATIENCE_NS) && reply.history != NULL)
        replay(history, reply.history, feed);
    else
        client_close(&recorded->client);
    rpc_reply_free(&reply);
    arena_free(&arena);
}

void top_recorded_close(struct top_recorded *recorded)
{
    client_close(&recorded->client);
    rpc_reply_free(&recorded->latest);
}

void top_recorded_update(struct top_recorded *recorded, const struct top_feed *feed)
{
    struct rpc_reply reply;

    if (!recorded->is_asking && clock_now_ns() >= recorded->due_ns && connect_to(recorded, feed)) {
        client_send(&recorded->client, &(struct rpc_request){.command = RPC_INCIDENTS});
        recorded->is_asking = true;
    }
    enum client_step step =
        recorded->is_asking ? client_receive(&recorded->client, &reply) : CLIENT_WAITING;
    if (step == CLIENT_WAITING)
        return;
    recorded->is_asking = false;
    recorded->due_ns = clock_now_ns() + ASK_EVERY_NS;
    if (step == CLIENT_REPLIED) {
        rpc_reply_free(&recorded->latest);
        recorded->latest = reply;
    } else if (step == CLIENT_BROKEN) {
        client_close(&recorded->client);
    }
}
