/* What a story says of its readings, how large it can grow, and which stories are kept. */
#include "services/incidents/telling.h"
#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    POINTS = STORY_BEFORE_SECONDS + 1 + STORY_AFTER_SECONDS
};

/* It has one value up to a point, another up to the incident, and none afterwards. */
static void add_curve(struct arena *arena, struct doc_series *series, const char *key, double early,
                      int changes_at, double late)
{
    struct doc_history_column *column = ARRAY_ADD(arena, &series->columns);

    column->key = key;
    for (int point = 0; point < POINTS; point++)
        *ARRAY_ADD(arena, &column->mean) = point > STORY_BEFORE_SECONDS ? NAN
                                           : point < changes_at         ? early
                                                                        : late;
}

static void the_summary_says_what_the_readings_show(void **state)
{
    static const char *const expected[] = {
        "Just before the Xid the GPU read 89 °C, 380 W, an SM clock of 1100 MHz, 94% SM activity.",
        ("It was slowed by heat for 40 s before the Xid, at up to 89 °C, with the SM clock down to "
         "1100 MHz."),
        "Its temperature had been 65 °C, about 101 s before the Xid.",
        "Power fell from 650 to 380 W, about 40 s before the Xid.",
        "Its neighbours read 62 °C and 640 W at that time.",
        "There is no reading from afterwards.",
        "Xid 79 came 3 times in all.",
        "Faults went on for 200 s, which is longer than the readings."};
    struct doc_history history = {.start = 700, .step = 1, .count = POINTS};
    struct doc_story story = {
        .time = 1000.4, .last_time = 1200.4, .uuid = "GPU-5", .readings.history = &history};
    struct arena arena = {0};

    (void)state;
    *ARRAY_ADD(&arena, &story.events) = (struct doc_story_event){.time = 1000.4, .xid = 79};
    struct doc_series *series = ARRAY_ADD(&arena, &history.series);
    series->uuid = "GPU-5";
    add_curve(&arena, series, "temperature", 65, 200, 89);
    add_curve(&arena, series, "power", 650, 261, 380);
    add_curve(&arena, series, "sm_clock", 1980, 261, 1100);
    add_curve(&arena, series, "clock_events", 0, 261, 0x48);
    add_curve(&arena, series, "sm_active", 94, STORY_BEFORE_SECONDS,
              38); /* the Xid ends the work */
    *ARRAY_ADD(&arena, &story.xids) = (struct doc_story_xid){79, 3};
    series = ARRAY_ADD(&arena, &history.series);
    add_curve(&arena, series, "temperature", 62, 0, 62);
    add_curve(&arena, series, "power", 640, 0, 640);

    text_array summary = story_summarise(&arena, &story);
    for (size_t i = 0; i < summary.count && i < ARRAY_LEN(expected); i++)
        assert_string_equal(summary.items[i], expected[i]);
    assert_int_equal(summary.count, ARRAY_LEN(expected));
    arena_free(&arena);
}

static void the_summary_tells_of_readings_that_are_lacking_afterwards(void **state)
{
    struct doc_history history = {.start = 700, .step = 1, .count = STORY_BEFORE_SECONDS + 1 + 50};
    struct doc_story story = {.time = 1000.4, .uuid = "GPU-5", .readings.history = &history};
    struct arena arena = {0};

    (void)state;
    struct doc_series *series = ARRAY_ADD(&arena, &history.series);
    series->uuid = "GPU-5";
    add_curve(&arena, series, "temperature", 65, 0, 65);
    for (int point = STORY_BEFORE_SECONDS + 1 + 20; point < history.count; point++)
        series->columns.items[0].mean.items[point] = 65;
    text_array summary = story_summarise(&arena, &story);
    assert_int_equal(summary.count, 3);
    assert_string_equal(summary.items[1], "There are readings for 30 of the 50 s after it.");
    assert_string_equal(summary.items[2], "Only the first 50 of the 120 s after it were saved.");
    arena_free(&arena);
}

static void fill_at_random(char *text, size_t size)
{
    static uint32_t seed = 1;

    for (size_t i = 0; i + 1 < size; i++) {
        seed = seed * 1664525 + 1013904223;
        text[i] = (char)('!' + (seed >> 16) % 94);
    }
    text[size - 1] = '\0';
}

static void a_story_of_the_worst_storm_fits_its_half_of_the_file(void **state)
{
    struct story *story = xcalloc(1, sizeof(*story));
    struct buffer file = {0};
    char text[336];
    uint64_t counted = 0;
    bool is_later;

    (void)state;
    story->doc.id = "storm";
    for (int i = 0; i < 5000; i++) {
        struct xid xid = {.origin = XID_FROM_LOG, .code = 1 + (unsigned)i % 170, .pid = i + 1};
        struct incident incident = {.level = HEALTH_FAILED, .code = "", .remedy = ""};
        fill_at_random(xid.detail, sizeof(xid.detail));
        fill_at_random(xid.process, sizeof(xid.process));
        fill_at_random(incident.text, sizeof(incident.text));
        fill_at_random(incident.evidence, sizeof(incident.evidence));
        fill_at_random(text, sizeof(text));
        story_add_xid(story, &xid, true);
        story_add_holder(story, &(struct doc_holder){text, text + 1, text + 2, text + 3});
        if (story_has_room_for_health(story))
            story_open_health(story, &incident, 0);
        story_add_event(story, "fault", text, 0);
    }
    story_write(story, &file);
    assert_in_range(file.length, 10000, STORY_MAX_FILE_BYTES / 4);
    story_free(story);

    story = story_read(file.data, file.length, &is_later);
    assert_non_null(story);
    FOR_EACH(tally, story->doc.xids)
        counted += tally->count;
    assert_int_equal(counted, 40 * 30);
    assert_true(story->doc.events_left_out >= 5000 - counted);
    story_free(story);
    buffer_free(&file);
}

static void a_line_is_counted_only_for_itself(void **state)
{
    struct story *story = xcalloc(1, sizeof(*story));

    (void)state;
    /* NVML reports each Xid first, and then comes its line. Only the first line is repeated. */
    for (int i = 0; i < 100; i++) {
        story_add_xid(story, &(struct xid){.origin = XID_FROM_NVML, .code = 13}, true);
        story_add_xid(
            story,
            &(struct xid){
                .origin = XID_FROM_LOG, .code = 13, .pid = i < 3 ? 1 : i, .detail = "warp"},
            false);
    }
    assert_int_equal(story->doc.xids.items[0].count, 100);
    assert_int_equal(story->doc.events.count, 24);
    FOR_EACH(event, story->doc.events)
        assert_int_equal(event->count, event->pid == 1 ? 3 : 1);
    assert_int_equal(story->doc.events_left_out, 100 - 3 - 23);
    story_add_xid(story, &(struct xid){.code = 94, .in_instance = true, .instance = 3}, true);
    assert_non_null(strstr(story->doc.events.items[24].text, "job, in MIG instance 3"));
    story_free(story);
}

static void add_story(struct stories *stories, enum incident_grade grade, bool is_open,
                      int64_t sequence)
{
    struct story *story = xcalloc(1, sizeof(*story));

    story->doc = (struct doc_story){.sequence = sequence, .grade = grade, .open = is_open};
    story->began_ns = sequence;
    TAILQ_INSERT_HEAD(stories, story, siblings);
    while ((story = stories_surplus(stories, grade)) != NULL) {
        TAILQ_REMOVE(stories, story, siblings);
        story_free(story);
    }
}

static void routine_pushes_out_nothing_graver_and_what_has_ended_goes_first(void **state)
{
    struct stories stories = TAILQ_HEAD_INITIALIZER(stories);
    size_t counts[INCIDENT_GRADES] = {0};
    const struct story *story;

    (void)state;
    for (int64_t i = 0; i < 1200; i++)
        add_story(&stories,
                  i < 200   ? INCIDENT_FAILED
                  : i < 205 ? INCIDENT_WARNING
                            : INCIDENT_ROUTINE,
                  i == 0, i);
    TAILQ_FOREACH(story, &stories, siblings) {
        counts[story->doc.grade]++;
        assert_true(story->doc.grade != INCIDENT_ROUTINE || story->doc.sequence >= 1200 - 32);
    }
    assert_int_equal(counts[INCIDENT_FAILED], 128);
    assert_int_equal(counts[INCIDENT_WARNING], 5);
    assert_int_equal(counts[INCIDENT_ROUTINE], 32);
    assert_int_equal(TAILQ_LAST(&stories, stories)->doc.sequence, 0);
    stories_clear(&stories);
}

static void open_stories_keep_to_the_count_and_those_that_went_stay_out(void **state)
{
    struct stories stories = TAILQ_HEAD_INITIALIZER(stories);

    (void)state;
    for (int round = 0; round < 2; round++) {
        for (int64_t began = 0; began < 100; began++) {
            assert_int_equal(stories_have_room(&stories, INCIDENT_WARNING, began),
                             round == 0 || began > 68);
            if (round == 0)
                add_story(&stories, INCIDENT_WARNING, true, began);
        }
        assert_int_equal(TAILQ_LAST(&stories, stories)->doc.sequence, 100 - 32);
    }
    assert_true(stories_have_room(&stories, INCIDENT_FAILED, 0));
    TAILQ_NEXT(TAILQ_FIRST(&stories), siblings)->doc.open = false;
    add_story(&stories, INCIDENT_WARNING, true, 100);
    assert_int_equal(TAILQ_LAST(&stories, stories)->doc.sequence, 100 - 32);
    stories_clear(&stories);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_summary_says_what_the_readings_show),
        cmocka_unit_test(the_summary_tells_of_readings_that_are_lacking_afterwards),
        cmocka_unit_test(a_story_of_the_worst_storm_fits_its_half_of_the_file),
        cmocka_unit_test(a_line_is_counted_only_for_itself),
        cmocka_unit_test(routine_pushes_out_nothing_graver_and_what_has_ended_goes_first),
        cmocka_unit_test(open_stories_keep_to_the_count_and_those_that_went_stay_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
