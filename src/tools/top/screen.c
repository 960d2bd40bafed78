#include "tools/top/screen.h"

#include "base/clock.h"
#include "tools/top/panels.h"
#include "tools/top/recorded.h"

#include <time.h>

enum {
    MOST_GRAPH_HEIGHT = 4,
    LIST_ROWS = 4, /* a list yields to the graphs only beyond these */
};

struct top {
    struct top_feed *feed;
    struct history history;
    struct top_recorded recorded;
    int64_t recorded_ns; /* the time of the history's newest column */
    size_t selected, first_note;
    bool explaining;
};

/* Intervals that brought no round, as while top or the engine was stopped, are gaps. */
static void record_gaps(struct top *top)
{
    int64_t interval_ns = top->feed->interval_ns;
    int64_t missed = max_i64((clock_now_ns() - top->recorded_ns) / interval_ns - 1, 0);

    for (int64_t i = 0; i < min_i64(missed, HISTORY_LENGTH); i++)
        history_add(&top->history, &(top_rows){0});
    top->recorded_ns += missed * interval_ns;
}

static void record_round(struct top *top)
{
    struct arena arena = {0};
    top_rows rows = rows_of(&arena, top->feed->latest.status);

    history_add(&top->history, &rows);
    top->recorded_ns = clock_now_ns();
    arena_free(&arena);
}

static void update(struct top *top)
{
    bool has_round = feed_update(top->feed);

    top_recorded_update(&top->recorded, top->feed);
    if (has_round || !top->feed->is_current)
        record_gaps(top);
    if (has_round)
        record_round(top);
}

static struct area take_rows(struct area *rest, int64_t wanted)
{
    struct area taken = *rest;

    taken.height = (int)min_i64(max_i64(wanted, 0), rest->height);
    rest->top += taken.height;
    rest->height -= taken.height;
    return taken;
}

static void draw_title(struct area area, const struct top *top)
{
    const struct doc_status *status = top->feed->latest.status;
    int at = draw_text(area, 0, 0, STYLE_STRONG, "warpgauge top");
    time_t now = time(NULL);
    struct tm parts;
    char clock[16];

    if (status->simulated)
        at = draw_text(area, 0, at + 2, STYLE_ALARM_BAR, " SIMULATED ");
    if (status->driver.version[0] != '\0')
        at = draw_text(area, 0, at + 2, STYLE_FAINT, "driver %s", status->driver.version);
    at = draw_text(area, 0, at + 2, STYLE_FAINT, "every %g s", to_seconds(top->feed->interval_ns));
    int length = (int)strftime(clock, sizeof(clock), "%H:%M:%S", localtime_r(&now, &parts));
    if (area.width - length > at)
        draw_text(area, 0, area.width - length, STYLE_FAINT, "%s", clock);
}

static void draw_keys(struct area area, const struct top *top)
{
    const char *const keys[][2] = {
        {"q", "quit"},
        {"up/down", top->explaining ? "scroll" : "choose a GPU"},
        {"w", top->explaining ? "back" : "why, and what to do"},
    };
    int at = 0;

    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        at = draw_text(area, 0, at, STYLE_STRONG, "%s", keys[i][0]);
        at = draw_text(area, 0, at, STYLE_FAINT, " %s   ", keys[i][1]);
    }
}

/* The table gets rows first, then the notes, the graphs and the processes. */
static void draw_overview(struct area rest, const struct top *top, const top_rows *rows,
                          const struct notes *notes)
{
    const struct doc_status *status = top->feed->latest.status;
    const struct top_row *selected = &rows->items[top->selected];
    int64_t note_rows = notes->count > 0 ? 1 + min_i64((int64_t)notes->count, LIST_ROWS) : 0;
    int64_t process_rows = 1 + max_i64(count_processes(status), 1);
    int64_t least_table_rows = max_i64(rest.height / 2, 2); /* the titles, and the selected row */
    int64_t table_rows =
        min_i64(1 + (int64_t)rows->count, max_i64(rest.height - note_rows, least_table_rows));

    panel_table(take_rows(&rest, table_rows), rows, top->selected, &top->history);
    int64_t spare = rest.height - note_rows - min_i64(process_rows, 1 + LIST_ROWS) - 1;
    if (rest.height - note_rows > GRAPH_ROWS) {
        int64_t height = min_i64(max_i64(spare / GRAPH_ROWS, 1), MOST_GRAPH_HEIGHT);
        panel_graphs(take_rows(&rest, 1 + height * GRAPH_ROWS), selected,
                     history_of(&top->history, selected));
    }
    if (rest.height - note_rows >= 2)
        panel_processes(take_rows(&rest, min_i64(process_rows, rest.height - note_rows)), status,
                        selected->gpu);
    if (notes->count > 0)
        panel_notes(rest, notes);
}

static size_t clamp_index(size_t index, size_t count)
{
    return index < count ? index : count - (count > 0);
}

static void draw(struct top *top)
{
    struct arena arena = {0};
    top_rows rows = rows_of(&arena, top->feed->latest.status);
    struct area rest = terminal_begin();
    struct notes notes = {0};

    notes_gather(&notes, top->feed->latest.status, &rows);
    notes_add_past(&notes, &top->recorded.latest.incidents, &rows);
    top->selected = clamp_index(top->selected, rows.count);
    top->first_note = clamp_index(top->first_note, notes.count);
    draw_title(take_rows(&rest, 1), top);
    if (top->feed->error[0] != '\0')
        draw_text(take_rows(&rest, 1), 0, 0, STYLE_FAULT, "No readings: %s", top->feed->error);
    struct area body = take_rows(&rest, rest.height - 1);
    draw_keys(rest, top);
    if (top->explaining || (rows.count == 0 && notes.count > 0))
        panel_explanations(body, &notes, top->first_note);
    else if (rows.count > 0)
        draw_overview(body, top, &rows, &notes);
    terminal_show();
    notes_clear(&notes);
    arena_free(&arena);
}

static void obey(struct top *top, enum input input)
{
    size_t *position = top->explaining ? &top->first_note : &top->selected;

    if (input == INPUT_UP && *position > 0)
        (*position)--;
    else if (input == INPUT_DOWN)
        (*position)++;
    else if (input == INPUT_WHY)
        top->explaining = !top->explaining;
}

bool top_run_screen(struct top_feed *feed)
{
    struct top top = {.feed = feed};

    if (!terminal_open())
        return false;
    top_recorded_open(&top.recorded, feed, &top.history);
    top.recorded_ns = clock_now_ns();
    feed_start_stream(feed);
    for (enum input input = INPUT_NONE; input != INPUT_QUIT;
         input = terminal_wait(feed_pollfd(feed), FEED_UPDATE_NS)) {
        obey(&top, input);
        update(&top);
        draw(&top);
    }
    terminal_close();
    top_recorded_close(&top.recorded);
    history_clear(&top.history);
    return true;
}
