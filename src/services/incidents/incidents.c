/* What starts a story or joins one, and when each is saved. */
#include "services/incidents/incidents.h"

#include "base/log.h"
#include "services/history/disk_writer.h"
#include "services/incidents/telling.h"

#include <errno.h>
#include <event2/event.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* A storm is over after this much quiet. */
#define QUIET_NS (300 * SECOND)
/* Something graver that comes later than this needs curves of its own. */
#define ESCALATION_NS (60 * SECOND)
/* Long enough for an Xid's second report and the power samples. */
#define FIRST_SAVE_NS (100 * MS)
#define NEWS_GAP_NS (500 * MS)
#define COUNTS_GAP_NS (60 * SECOND)
/* For the driver to list the GPUs, before one is recorded as unlisted. */
#define LISTING_NS (5 * SECOND)
/* Profiling values come late. */
#define RECORDING_NS ((STORY_AFTER_SECONDS + 3) * SECOND)

/* How far one GPU has been followed. */
struct lookout {
    uint64_t journal_serial;
    int64_t answered_ns;
    bool is_slowed;
};

struct incidents {
    struct engine *engine;
    struct node_history *history;
    struct holder_source holders;
    struct stories stories;
    struct disk_writer *writer; /* NULL with no state folder */
    struct event *timer;
    int64_t timer_ns; /* when it is to fire, or NEVER */
    struct history_listener listener;
    struct health_recorder recorder;
    struct lookout lookouts[MAX_GPUS];
    bool must_look_at_all;
};

static void wake_by(struct incidents *all, int64_t at_ns)
{
    struct timeval delay = clock_timeval(at_ns - clock_now_ns());

    if (at_ns >= all->timer_ns)
        return;
    all->timer_ns = at_ns;
    evtimer_add(all->timer, &delay);
}

/* News is saved at once, with the readings up to it. A count that has grown can wait. */
static void note_change(struct incidents *all, struct story *story, bool is_news)
{
    int64_t now_ns = clock_now_ns();
    int64_t gap_ns =
        is_news ? NEWS_GAP_NS
                : min_i64(max_i64((now_ns - story->began_ns) / 2, NEWS_GAP_NS), COUNTS_GAP_NS);
    int64_t at_ns = max_i64(now_ns + FIRST_SAVE_NS, story->saved_ns + gap_ns);

    story->save_at_ns = min_i64(story->save_at_ns, at_ns);
    if (is_news && story->doc.recording)
        story->readings_at_ns = min_i64(story->readings_at_ns, at_ns);
    wake_by(all, story->save_at_ns);
}

static void write_file(struct incidents *all, const struct story *story, bool removes)
{
    struct buffer name = {0}, bytes = {0};

    if (all->writer == NULL)
        return;
    buffer_printf(&name, "%s" STORY_SUFFIX, story->doc.id);
    if (!removes)
        story_write(story, &bytes);
    disk_writer_add(all->writer, removes ? DISK_REMOVE : DISK_REPLACE_LASTING, name.data, &bytes);
    buffer_free(&name);
}

static const struct gpu *gpu_of_story(const struct incidents *all, const struct story *story)
{
    FOR_EACH_GPU(gpu, all->engine) {
        struct card_name card = card_name_of(gpu);
        if (story_is_of(story, &card))
            return gpu;
    }
    return NULL;
}

/* The pods, the jobs and the power of now say nothing of what came while no engine ran. */
static bool is_from_before_engine(const struct incidents *all, const struct story *story)
{
    return story->began_ns < engine_epoch_ns(all->engine);
}

/* The readings are taken again each time that the story has become three times as old. */
static void renew_readings(struct incidents *all, struct story *story, int64_t now_ns)
{
    const struct gpu *gpu = gpu_of_story(all, story);
    int64_t age_ns = now_ns - story->began_ns;

    if (gpu != NULL && age_ns < ESCALATION_NS && !is_from_before_engine(all, story))
        all->holders.list(all->holders.context, gpu, story);
    story_take_readings(story, all->history);
    story->doc.recording = age_ns < RECORDING_NS;
    story->readings_at_ns =
        story->doc.recording ? story->began_ns + min_i64(3 * age_ns + SECOND, RECORDING_NS) : NEVER;
}

static void save(struct incidents *all, struct story *story, int64_t now_ns)
{
    if (story->readings_at_ns <= now_ns)
        renew_readings(all, story, now_ns);
    story->saved_ns = now_ns;
    story->save_at_ns = story->readings_at_ns;
    write_file(all, story, false);
    if (story->doc.recording)
        history_save_early(all->history);
    /* Only now, so that a disk which does not take the new file keeps the old one. */
    enum incident_grade grade = story->doc.grade;
    for (struct story *surplus; (surplus = stories_surplus(&all->stories, grade)) != NULL;) {
        write_file(all, surplus, true);
        TAILQ_REMOVE(&all->stories, surplus, siblings);
        story_free(surplus);
    }
}

static struct story *first_due(const struct incidents *all)
{
    struct story *story, *first = NULL;

    TAILQ_FOREACH(story, &all->stories, siblings) {
        if (story->save_at_ns < (first != NULL ? first->save_at_ns : NEVER))
            first = story;
    }
    return first;
}

/* One at a time, so that scrapes get their turn when every GPU has failed at once. */
static void on_timer(evutil_socket_t fd, short events, void *context)
{
    struct incidents *all = context;
    struct story *story = first_due(all);

    (void)fd;
    (void)events;
    all->timer_ns = NEVER;
    if (story != NULL && story->save_at_ns <= clock_now_ns())
        save(all, story, clock_now_ns());
    if ((story = first_due(all)) != NULL)
        wake_by(all, story->save_at_ns);
}

/* The latest of the GPU's, unless all has been quiet since. */
static struct story *current_story(const struct incidents *all, const struct card_name *card)
{
    struct story *story;

    TAILQ_FOREACH(story, &all->stories, siblings) {
        if (story_is_of(story, card))
            return clock_now_ns() - story->stirred_ns < QUIET_NS ? story : NULL;
    }
    return NULL;
}

static const char *make_id(const struct incidents *all, struct story *story)
{
    time_t seconds = (time_t)story->doc.time;
    struct tm date;
    char stem[48], id[64];
    size_t length = strftime(stem, sizeof(stem), "%Y%m%d-%H%M%S", gmtime_r(&seconds, &date));

    if (story->doc.gpu.known)
        snprintf(stem + length, sizeof(stem) - length, "-gpu%d", (int)story->doc.gpu.value);
    TEXT_COPY(id, stem);
    for (unsigned copy = 2; stories_find(&all->stories, id) != NULL; copy++)
        snprintf(id, sizeof(id), "%s-%u", stem, copy);
    return arena_text(&story->arena, id);
}

static bool add_journal_entry(struct story *story, const struct journal_entry *entry)
{
    char text[sizeof(entry->text) + 16];

    if (entry->what == HAPPENED_XID)
        return false;
    snprintf(text, sizeof(text), "%s%s%s",
             entry->source != SOURCE_COUNT ? source_name(entry->source) : "",
             entry->source != SOURCE_COUNT ? ": " : "", entry->text);
    return story_add_event(story, happening_name(entry->what), text,
                           story_time_of(story, entry->at_ns));
}

static void name_gpu(const struct incidents *all, struct story *story, const struct card_name *card)
{
    story->doc.gpu = integer_if(card->gpu != NULL, card->gpu != NULL ? card->gpu->id : 0);
    story->doc.uuid = arena_text(&story->arena, card->uuid);
    story->doc.name = arena_text(&story->arena, card->name);
    story->doc.bus_id = arena_text(&story->arena, card->bus_id);
    story->doc.driver_version = arena_text(&story->arena, engine_driver(all->engine)->version);
}

static struct story *start_story(struct incidents *all, const struct card_name *card, int64_t at_ns)
{
    const struct story *newest = TAILQ_FIRST(&all->stories);
    struct story *story = xcalloc(1, sizeof(*story));
    int64_t wall_ms = max_i64(clock_wall_ns() - (clock_now_ns() - at_ns), 0) / MS;

    story->began_ns = at_ns;
    story->save_at_ns = story->readings_at_ns = NEVER;
    story->doc = (struct doc_story){.sequence = newest != NULL ? newest->doc.sequence + 1 : 1,
                                    .time = (double)wall_ms / 1e3,
                                    .recording = true,
                                    .simulated = engine_settings(all->engine)->simulated};
    name_gpu(all, story, card);
    story->doc.id = make_id(all, story);
    story->was_seen = true;
    TAILQ_INSERT_HEAD(&all->stories, story, siblings);
    for (size_t i = 0; card->gpu != NULL && i < journal_count(&card->gpu->journal); i++) {
        const struct journal_entry *entry = journal_at(&card->gpu->journal, i);
        if (entry->serial <= all->lookouts[card->gpu->id].journal_serial &&
            entry->at_ns >= at_ns - STORY_BEFORE_SECONDS * SECOND)
            add_journal_entry(story, entry);
    }
    if (card->gpu != NULL && !is_from_before_engine(all, story))
        all->holders.list(all->holders.context, card->gpu, story);
    story_take_processes(story, all->history);
    return story;
}

static enum incident_grade grade_of(enum health_level level)
{
    return level == HEALTH_FAILED    ? INCIDENT_FAILED
           : level == HEALTH_WARNING ? INCIDENT_WARNING
                                     : INCIDENT_ROUTINE;
}

/* A storm stays one story, but a fault that matters must not join one whose curves have ended. */
static bool needs_own_story(const struct story *story, enum incident_grade grade, const char *title,
                            int64_t at_ns)
{
    const struct doc_story *doc = &story->doc;

    if (grade > doc->grade)
        return !doc->recording || at_ns - story->began_ns > ESCALATION_NS;
    if (grade < doc->grade || grade == INCIDENT_ROUTINE || doc->recording ||
        at_ns - story->began_ns < NEWS_GAP_NS)
        return false;
    return !story_has_cause(story, title) || (grade == INCIDENT_FAILED && !doc->open);
}

static struct story *story_to_join(const struct incidents *all, const struct card_name *card,
                                   enum incident_grade grade, const char *title, int64_t at_ns)
{
    struct story *story = current_story(all, card);

    return story != NULL && story_has_room_for_health(story) &&
                   !needs_own_story(story, grade, title, at_ns)
               ? story
               : NULL;
}

/* Gives the story that this cause starts or joins. The caller adds its event. */
static struct story *stir(struct incidents *all, const struct card_name *card,
                          enum health_level level, const char *title, int64_t at_ns)
{
    enum incident_grade grade = grade_of(level);
    struct story *story = story_to_join(all, card, grade, title, at_ns);
    bool is_new = story == NULL;

    if (is_new)
        story = start_story(all, card, at_ns);
    story->stirred_ns = clock_now_ns();
    story->doc.last_time = fmax(story->doc.last_time, story_time_of(story, at_ns));
    /* A job that crashes and starts again takes the same memory under another pid. */
    if (card->gpu != NULL)
        engine_renew_processes(engine_gpu(all->engine, card->gpu->id));
    if (!is_new && grade <= story->doc.grade)
        return story;
    /* The story is told around its gravest cause. */
    story->doc.time = story_time_of(story, max_i64(at_ns, story->began_ns));
    story->began_ns = max_i64(at_ns, story->began_ns);
    story->doc.grade = grade;
    story->doc.title = arena_text(&story->arena, title);
    if (card->gpu != NULL && !is_from_before_engine(all, story)) {
        story->power_asked_ns = story->stirred_ns;
        engine_ask_for_power_samples(engine_gpu(all->engine, card->gpu->id));
    }
    note_change(all, story, true);
    engine_show_change(all->engine);
    return story;
}

static void on_xid(void *context, const struct card_name *card, const struct xid *xid, bool counted,
                   enum health_level level)
{
    char title[128];

    xid_title(xid->code, title, sizeof(title));
    struct story *story = stir(context, card, level, title, xid->at_ns);
    note_change(context, story, story_add_xid(story, xid, counted));
}

static void on_health_change(void *context)
{
    ((struct incidents *)context)->must_look_at_all = true;
}

static struct story *story_with_open(const struct incidents *all, const struct card_name *card,
                                     const char *text)
{
    struct story *story;

    TAILQ_FOREACH(story, &all->stories, siblings) {
        const struct doc_story_health *health = story->doc.open ? story_health(story, text) : NULL;
        if (health != NULL && health->open && story_is_of(story, card))
            break;
    }
    return story;
}

static const char *id_of(void *context, const struct card_name *card, const char *text)
{
    const struct story *story = story_with_open(context, card, text);

    return story != NULL ? story->doc.id : NULL;
}

static void end_what_health_has_not(struct incidents *all, struct story *story,
                                    const struct health_report *report)
{
    FOR_EACH(health, story->doc.health) {
        size_t at = 0;
        while (at < report->count && strcmp(report->incidents[at].text, health->text) != 0)
            at++;
        if (health->open && at == report->count) {
            story_end_health(story, health);
            note_change(all, story, true);
        }
    }
}

/* An incident ends only by a report that `is_complete`: after a restart, evidence takes a moment.
 */
static void follow_health(struct incidents *all, const struct card_name *card,
                          const struct health_report *report, bool is_complete)
{
    int64_t now_ns = clock_now_ns();
    struct story *story;

    for (size_t i = 0; i < report->count; i++) {
        const struct incident *incident = &report->incidents[i];
        int64_t at_ns = incident->since_ns != 0 ? min_i64(incident->since_ns, now_ns) : now_ns;
        if ((story = story_with_open(all, card, incident->text)) == NULL) {
            enum incident_grade grade = grade_of(incident->level);
            if (story_to_join(all, card, grade, incident->text, at_ns) == NULL &&
                !stories_have_room(&all->stories, grade, at_ns))
                continue;
            story = stir(all, card, incident->level, incident->text, at_ns);
        } else if (story_health(story, incident->text)->level < incident->level) {
            at_ns = now_ns;
            story->doc.grade = INCIDENT_FAILED;
        } else {
            continue;
        }
        story_open_health(story, incident, at_ns);
        note_change(all, story, true);
    }
    TAILQ_FOREACH(story, &all->stories, siblings) {
        if (!story->doc.open || !story_is_of(story, card))
            continue;
        story->was_seen = true;
        if (card->gpu != NULL && !story->doc.gpu.known && story->doc.recording &&
            is_from_before_engine(all, story)) {
            name_gpu(all, story, card); /* the driver was slow to list it */
            note_change(all, story, true);
        }
        if (is_complete)
            end_what_health_has_not(all, story, report);
    }
}

static bool is_dead_sampling(const struct journal_entry *entry)
{
    if (entry->what != HAPPENED_FAULT || entry->source == SOURCE_COUNT)
        return false;
    if (entry->status == STATUS_ERROR || entry->status == STATUS_IMPLAUSIBLE)
        return source_rows[entry->source].is_profiling;
    return entry->status == STATUS_STALLED || entry->status == STATUS_HUNG ||
           entry->status == STATUS_CRASHED;
}

static void follow_journal(struct incidents *all, const struct card_name *card,
                           struct lookout *lookout)
{
    const struct journal *journal = &card->gpu->journal;
    char title[sizeof(journal->entries->text) + 32];

    if (lookout->journal_serial > journal->last_serial)
        lookout->journal_serial = 0; /* another GPU has the number now */
    for (size_t i = 0; i < journal_count(journal); i++) {
        const struct journal_entry *entry = journal_at(journal, i);
        if (entry->serial <= lookout->journal_serial)
            continue;
        struct story *story = current_story(all, card);
        if (is_dead_sampling(entry)) {
            snprintf(title, sizeof(title), "Sampling by %s stopped: %s", source_name(entry->source),
                     entry->text);
            story = stir(all, card, HEALTH_WELL, title, entry->at_ns);
        }
        if (story != NULL && entry->what != HAPPENED_XID)
            note_change(all, story, add_journal_entry(story, entry));
        lookout->journal_serial = entry->serial;
    }
}

static void follow_clocks(struct incidents *all, const struct card_name *card,
                          struct lookout *lookout)
{
    const struct reading *reading =
        cell_valid_since(store_find(card->gpu->monitor.store, FIELD_CLOCK_EVENTS), 1);
    bool was_slowed = lookout->is_slowed;

    if (reading == NULL)
        return;
    int64_t events = reading->value.integer & EVENTS_HARDWARE_SLOWDOWN;
    lookout->is_slowed = events != 0;
    if (lookout->is_slowed == was_slowed)
        return;
    const char *text = events == 0                   ? "The hardware slowdown has ended."
                       : events & EVENTS_POWER_BRAKE ? "The power brake slows the GPU."
                       : events & EVENTS_HEAT        ? "The hardware slows the GPU for heat."
                                                     : "The hardware slows the GPU.";
    struct story *story =
        events != 0 ? stir(all, card, HEALTH_WELL, text, reading->at_ns) : current_story(all, card);
    if (story != NULL)
        note_change(all, story,
                    story_add_event(story, "slowdown", text, story_time_of(story, reading->at_ns)));
}

static void look_at_gpu(struct incidents *all, const struct gpu *gpu)
{
    struct lookout *lookout = &all->lookouts[gpu->id];
    struct card_name card = card_name_of(gpu);
    struct health_report report;

    lookout->answered_ns = gpu->monitor.lanes[SOURCE_NVML].answered_request_ns;
    follow_journal(all, &card, lookout);
    follow_clocks(all, &card, lookout);
    health_of_gpu(gpu, &report);
    follow_health(all, &card, &report,
                  gpu_source_is_up(gpu, SOURCE_NVML) &&
                      (report.why_unknown == NULL || report.why_unknown->status != STATUS_PENDING));
    struct story *story =
        gpu->recent != NULL && gpu->recent->power_ns != 0 ? current_story(all, &card) : NULL;
    if (story != NULL && story->power_asked_ns != 0 &&
        gpu->recent->power_ns >= story->power_asked_ns) {
        story->power_asked_ns = 0;
        note_change(all, story, story_add_power_samples(story, gpu->recent));
    }
}

/* A GPU that health no longer knows of, as after `health forget`, has no incidents either. */
static void look_at_all(struct incidents *all)
{
    struct unlisted_gpu other;
    struct story *story;
    bool knows_all = engine_driver(all->engine)->why == NULL &&
                     !engine_is_discovering(all->engine) && !health_is_catching_up(all->engine);

    all->must_look_at_all = false;
    TAILQ_FOREACH(story, &all->stories, siblings)
        story->was_seen = false;
    FOR_EACH_GPU(gpu, all->engine) {
        look_at_gpu(all, gpu);
        knows_all &= monitor_is_identified(&gpu->monitor);
    }
    bool is_listed = knows_all || clock_now_ns() - engine_epoch_ns(all->engine) >= LISTING_NS;
    for (size_t cursor = 0; is_listed && health_next_unlisted(all->engine, &cursor, &other);)
        follow_health(all, &(struct card_name){NULL, other.uuid, other.name, other.bus_id},
                      &other.report, false);
    TAILQ_FOREACH(story, &all->stories, siblings) {
        if (knows_all && story->doc.open && !story->was_seen)
            end_what_health_has_not(all, story, &(struct health_report){0});
    }
}

/* What comes by time alone, such as an outage that has lasted too long, can wait a few seconds. */
static void on_second(void *context)
{
    struct incidents *all = context;

    all->must_look_at_all |= history_now(all->history) % 5 == 0;
}

static void on_turn(void *context)
{
    struct incidents *all = context;

    if (all->must_look_at_all) {
        look_at_all(all);
        return;
    }
    FOR_EACH_GPU(gpu, all->engine) {
        const struct lookout *lookout = &all->lookouts[gpu->id];
        if (lookout->journal_serial != gpu->journal.last_serial ||
            lookout->answered_ns != gpu->monitor.lanes[SOURCE_NVML].answered_request_ns)
            look_at_gpu(all, gpu);
    }
}

static void load(struct incidents *all, const char *state_folder)
{
    struct buffer folder = {0}, problems = {0};
    int64_t now_ns = clock_now_ns();
    double now = to_seconds(clock_wall_ns());
    struct story *story;

    buffer_printf(&folder, "%s/" INCIDENTS_FOLDER, state_folder);
    int error = stories_load(&all->stories, folder.data, true, &problems);
    if (error != 0 && error != ENOENT && error != ENOTDIR)
        log_warn("earlier incidents are not known: %s: %s", folder.data, strerror(error));
    log_lines(LEVEL_WARN, problems.data);
    TAILQ_FOREACH(story, &all->stories, siblings) {
        double quiet = now - story->doc.last_time;
        story->began_ns = now_ns - (int64_t)(fmax(fmin(now - story->doc.time, 4e9), -4e9) * 1e9);
        /* One from the future says only that the clock has been set. */
        story->stirred_ns =
            now_ns -
            (quiet >= 0 && quiet < to_seconds(QUIET_NS) ? (int64_t)(quiet * 1e9) : QUIET_NS);
        story->save_at_ns = story->readings_at_ns = NEVER;
    }
    all->writer = disk_writer_new(folder.data, "lock", TROUBLE_INCIDENTS,
                                  "the recordings of new incidents will not survive a restart");
    buffer_free(&folder);
    buffer_free(&problems);
}

struct incidents *incidents_new(struct event_base *loop, struct engine *engine,
                                struct node_history *history, const char *state_folder,
                                struct holder_source holders)
{
    struct incidents *all = xcalloc(1, sizeof(*all));

    *all = (struct incidents){.engine = engine,
                              .history = history,
                              .holders = holders,
                              .timer = evtimer_new(loop, on_timer, all),
                              .timer_ns = NEVER,
                              .listener = {on_second, all, on_turn},
                              .recorder = {all, on_xid, on_health_change, id_of}};
    TAILQ_INIT(&all->stories);
    if (state_folder != NULL)
        load(all, state_folder);
    history_listen(history, &all->listener);
    health_set_recorder(engine, &all->recorder);
    return all;
}

void incidents_free(struct incidents *all)
{
    struct story *story;

    if (all == NULL)
        return;
    health_set_recorder(all->engine, NULL);
    history_unlisten(&all->listener);
    TAILQ_FOREACH(story, &all->stories, siblings) {
        if (story->doc.recording)
            story_take_readings(story, all->history);
        if (story->save_at_ns != NEVER)
            write_file(all, story, false);
    }
    disk_writer_free(all->writer);
    stories_clear(&all->stories);
    event_free(all->timer);
    free(all);
}

const struct stories *incidents_stories(const struct incidents *all)
{
    return &all->stories;
}

const struct story *incidents_find(struct incidents *all, const char *id)
{
    struct story *story = stories_find(&all->stories, id);

    if (story != NULL && story->doc.recording)
        story_take_readings(story, all->history);
    return story;
}
