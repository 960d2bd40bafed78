#include "tools/top/screen.h"

#include "base/clock.h"
#include "tools/top/panels.h"

#include <string.h>
#include <time.h>

enum {
    MOST_GRAPH_HEIGHT = 4,
    LIST_ROWS = 4, /* a list yields to the graphs only beyond these */
};

struct top {
    const struct top_source *source;
    json_t *status; /* the latest; without its readings once the engine has gone */
    char error[512];
    struct history history;
    size_t selected, first_note;
    bool explaining;
};

static void forget_readings(json_t *status)
{
    const json_t *gpus = json_object_get(status, "gpus");

    json_object_del(status, "driver");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_object_del(json_array_get(gpus, i), "fields");
        json_object_del(json_array_get(gpus, i), "processes");
        json_object_del(json_array_get(gpus, i), "health");
    }
}

static void update(struct top *top)
{
    const char *error = "";
    json_t *status = top->source->fetch(top->source->context, &error);

    TEXT_COPY(top->error, error);
    history_add(&top->history, status);
    if (status == NULL) {
        forget_readings(top->status);
        return;
    }
    json_decref(top->status);
    top->status = status;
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
    const char *driver = member_text(json_object_get(top->status, "driver"), "version");
    int at = draw_text(area, 0, 0, STYLE_STRONG, "warpgauge top");
    time_t now = time(NULL);
    struct tm parts;
    char clock[16];

    if (json_is_true(json_object_get(top->status, "simulated")))
        at = draw_text(area, 0, at + 2, STYLE_ALARM_BAR, " SIMULATED ");
    if (driver[0] != '\0')
        at = draw_text(area, 0, at + 2, STYLE_FAINT, "driver %s", driver);
    at =
        draw_text(area, 0, at + 2, STYLE_FAINT, "every %g s", to_seconds(top->source->interval_ns));
    int length = (int)strftime(clock, sizeof(clock), "%H:%M:%S", localtime_r(&now, &parts));
    if (area.width - length > at)
        draw_text(area, 0, area.width - length, STYLE_FAINT, "%s", clock);
}

static void draw_keys(struct area area, const struct top *top)
{
    const char *const keys[][2] = {
        {"q", "quit"},
        {"up/down", top->explaining ? "scroll" : "choose a GPU"},
        {"w", top->explaining ? "back" : "why is it missing?"},
    };
    int at = 0;

    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        at = draw_text(area, 0, at, STYLE_STRONG, "%s", keys[i][0]);
        at = draw_text(area, 0, at, STYLE_FAINT, " %s   ", keys[i][1]);
    }
}

/* The table gets rows first, then the notes, the graphs and the processes. */
static void draw_overview(struct area rest, const struct top *top, const struct notes *notes)
{
    const json_t *gpus = json_object_get(top->status, "gpus");
    int64_t note_rows = notes->count > 0 ? 1 + min_i64((int64_t)notes->count, LIST_ROWS) : 0;
    int64_t process_rows = 1 + max_i64(count_processes(gpus), 1);
    int64_t table_rows = min_i64(1 + (int64_t)json_array_size(gpus),
                                 max_i64(rest.height - note_rows, rest.height / 2));

    panel_table(take_rows(&rest, table_rows), gpus, top->selected, &top->history);
    int64_t spare = rest.height - note_rows - min_i64(process_rows, 1 + LIST_ROWS) - 1;
    if (rest.height - note_rows > GRAPH_ROWS) {
        int64_t height = min_i64(max_i64(spare / GRAPH_ROWS, 1), MOST_GRAPH_HEIGHT);
        panel_graphs(take_rows(&rest, 1 + height * GRAPH_ROWS), json_array_get(gpus, top->selected),
                     &top->history);
    }
    if (rest.height - note_rows >= 2)
        panel_processes(take_rows(&rest, min_i64(process_rows, rest.height - note_rows)), gpus,
                        top->selected);
    if (notes->count > 0)
        panel_notes(rest, notes);
}

static size_t clamp_index(size_t index, size_t count)
{
    return index < count ? index : count - (count > 0);
}

static void draw(struct top *top)
{
    size_t gpu_count = json_array_size(json_object_get(top->status, "gpus"));
    struct area rest = terminal_begin();
    struct notes notes = {0};

    notes_gather(&notes, top->status);
    top->selected = clamp_index(top->selected, gpu_count);
    top->first_note = clamp_index(top->first_note, notes.count);
    draw_title(take_rows(&rest, 1), top);
    if (top->error[0] != '\0')
        draw_text(take_rows(&rest, 1), 0, 0, STYLE_FAULT, "No readings: %s", top->error);
    struct area body = take_rows(&rest, rest.height - 1);
    draw_keys(rest, top);
    if (top->explaining || (gpu_count == 0 && notes.count > 0))
        panel_explanations(body, &notes, top->first_note);
    else if (gpu_count > 0)
        draw_overview(body, top, &notes);
    terminal_show();
    notes_clear(&notes);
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

/* Intervals that passed while top was stopped or kept waiting are gaps. Returns the next time. */
static int64_t catch_up(struct top *top, int64_t due_ns)
{
    int64_t interval_ns = top->source->interval_ns;
    int64_t missed = (clock_now_ns() - due_ns) / interval_ns;

    for (int64_t i = 0; i < min_i64(missed, HISTORY_LENGTH); i++)
        history_add(&top->history, NULL);
    update(top);
    return due_ns + (missed + 1) * interval_ns;
}

bool top_run_screen(const struct top_source *source)
{
    struct top top = {.source = source};
    int64_t due_ns = clock_now_ns();

    if (!terminal_open())
        return false;
    for (enum input input = INPUT_NONE; input != INPUT_QUIT; input = terminal_wait(due_ns)) {
        obey(&top, input);
        if (clock_now_ns() >= due_ns)
            due_ns = catch_up(&top, due_ns);
        draw(&top);
    }
    terminal_close();
    history_clear(&top.history);
    json_decref(top.status);
    return true;
}
