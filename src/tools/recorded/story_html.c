#include "codec/recorder.h"
#include "codec/stored.h"
#include "outputs/plot/plot.h"
#include "tools/recorded/story_output.h"

#include <string.h>

extern const char incident_page_html[], incident_page_js[];

/* An error may quote a path, as of a library in somebody's home. Only the file's name stays. */
static const char *without_folders(struct arena *arena, const char *text)
{
    char *copy = arena_alloc(arena, strlen(text) + 1, 1), *end = copy;

    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '/' && (at == text || strchr(" \"'(=", at[-1]) != NULL)) {
            at = memrchr(at, '/', strcspn(at, ":;,"));
            continue;
        }
        *end++ = *at;
    }
    return copy;
}

/*
 * The driver's name for a process comes from its command line, and a program may put anything
 * there. So only the kernel's name stays, which is that of the program's file.
 */
static struct doc_story without_secrets(struct arena *arena, const struct doc_story *story)
{
    struct doc_story copy = *story;

    memset(&copy.holders, 0, sizeof(copy.holders));
    memset(&copy.processes, 0, sizeof(copy.processes));
    memset(&copy.events, 0, sizeof(copy.events));
    memset(&copy.health, 0, sizeof(copy.health));
    copy.title = without_folders(arena, story->title);
    FOR_EACH(health, story->health) {
        struct doc_story_health *kept = ARRAY_ADD(arena, &copy.health);
        *kept = *health;
        kept->evidence = without_folders(arena, health->evidence);
    }
    FOR_EACH(stay, story->processes) {
        *ARRAY_ADD(arena, &copy.processes) = (struct doc_process_stay){
            stay->pid, .from = stay->from, stay->to, stay->memory_bytes, stay->instance};
    }
    FOR_EACH(event, story->events) {
        struct doc_story_event *kept = ARRAY_ADD(arena, &copy.events);
        const char *by = strcmp(event->kind, "control") == 0 ? strstr(event->text, " by ") : NULL;
        *kept = *event;
        kept->text = without_folders(arena, event->text);
        kept->process =
            arena_printf(arena, "%.*s", (int)strcspn(event->process, " =:"), event->process);
        if (by != NULL)
            kept->text = arena_printf(arena, "%.*s", (int)(by - event->text), event->text);
    }
    return copy;
}

void story_write_html(const struct doc_story *story, FILE *to)
{
    struct arena arena = {0};
    struct buffer json = {0};
    struct doc_story shown = without_secrets(&arena, story);

    stored_write(&one_incident_schema,
                 &(struct doc_incidents){.version = INCIDENT_FORMAT, .incident = &shown}, &json);
    fputs(incident_page_html, to);
    plot_write_assets(to);
    fputs("<script>\n\"use strict\";\nconst { incident } = ", to);
    /* With no "<" in it, no text can end the script element that it stands in. */
    for (size_t i = 0; i < json.length; i++) {
        if (json.data[i] == '<')
            fputs("\\u003c", to);
        else
            fputc(json.data[i], to);
    }
    fprintf(to, ";\n%s</script>\n", incident_page_js);
    buffer_free(&json);
    arena_free(&arena);
}
