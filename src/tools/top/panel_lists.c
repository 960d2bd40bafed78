/* The processes, and the reasons for what is missing. */
#include "tools/top/panels.h"

#include <string.h>

int count_processes(const json_t *gpus)
{
    json_int_t count = 0;

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *processes = json_object_get(json_array_get(gpus, i), "processes");
        count += json_integer_value(json_object_get(processes, "count"));
    }
    return (int)count;
}

static struct area draw_list_heading(struct area area, const char *title, int shown, int count)
{
    char text[FIGURE_SIZE];

    snprintf(text, sizeof(text), "%s, %d of %d", title, shown, count);
    return draw_heading(area, shown < count ? text : title);
}

static int draw_process_list(struct area area, int row, const json_t *gpu, enum style style)
{
    const json_t *list = json_object_get(json_object_get(gpu, "processes"), "list");
    char memory[FIGURE_SIZE];

    for (size_t i = 0; i < json_array_size(list) && row < area.height; i++) {
        const json_t *process = json_array_get(list, i);
        const char *name = member_text(process, "name");
        process_memory_format(process, memory);
        draw_text(area, row++, 0, style, " GPU %-3d pid %-8lld %10s  %s", gpu_number(gpu),
                  json_integer_value(json_object_get(process, "pid")), memory,
                  name[0] != '\0' ? name : MISSING_MARK);
    }
    return row;
}

void panel_processes(struct area area, const json_t *gpus, size_t selected)
{
    struct area rows = {area.top + 1, area.left, area.height - 1, area.width};
    size_t count = json_array_size(gpus);
    bool all_known = true;
    int row = 0;

    for (size_t i = 0; i < count; i++) {
        const json_t *gpu = json_array_get(gpus, (selected + i) % count);
        row = draw_process_list(rows, row, gpu, i == 0 ? STYLE_STRONG : STYLE_PLAIN);
        all_known = all_known && member_is(json_object_get(gpu, "processes"), "status", "ok");
    }
    if (row == 0)
        draw_text(rows, 0, 1, STYLE_FAINT, all_known ? "none" : MISSING_MARK);
    draw_list_heading(area, "Processes", row, count_processes(gpus));
}

void panel_notes(struct area area, const struct notes *notes)
{
    area = draw_list_heading(area, "Missing or wrong", area.height - 1, (int)notes->count);
    for (size_t i = 0; i < notes->count; i++) {
        struct buffer line = {0};
        note_format(&notes->items[i], &line);
        draw_text(area, (int)i, 1, notes->items[i].is_fault ? STYLE_WARNING : STYLE_FAINT, "%s",
                  line.data);
        buffer_free(&line);
    }
}

/* Returns the row after the text. Counts bytes, which never undercounts columns. */
static int draw_wrapped(struct area area, int row, int indent, enum style style, const char *text)
{
    size_t width = (size_t)max_i64(area.width - indent, 1);

    while (*text != '\0' && row < area.height) {
        size_t length = strlen(text);
        if (length > width) {
            const char *space = memrchr(text, ' ', width + 1);
            length = space != NULL && space > text ? (size_t)(space - text) : width;
        }
        draw_text(area, row++, indent, style, "%.*s", (int)length, text);
        text += length + strspn(text + length, " ");
    }
    return row;
}

void panel_explanations(struct area area, const struct notes *notes, size_t first)
{
    int row = 0;

    area = draw_heading(area, "What is missing or wrong, and what to do");
    if (notes->count == 0)
        draw_text(area, 0, 1, STYLE_PLAIN, "Nothing.");
    for (size_t i = first; i < notes->count; i++) {
        const struct note_entry *note = &notes->items[i];
        struct buffer line = {0};
        note_format(note, &line);
        row = draw_wrapped(area, row, 1, note->is_fault ? STYLE_WARNING : STYLE_STRONG, line.data);
        row = draw_wrapped(area, row, 3, STYLE_PLAIN, note->remedy) + 1;
        buffer_free(&line);
    }
}
