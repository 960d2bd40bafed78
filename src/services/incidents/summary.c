/* Says in plain sentences what an incident's readings show. It never says why. */
#include "model/history_columns.h"
#include "services/incidents/stories.h"

#include <math.h>
#include <string.h>

enum {
    LAST_SECONDS = 5,    /* a reading from within these is how the GPU was at the time */
    RECENT_SECONDS = 60, /* what it is compared with */
};

struct teller {
    struct arena *arena;
    const struct doc_story *story;
    const struct doc_history *history;
    const struct doc_series *own;
    int64_t at;       /* the last point that is not after the incident */
    const char *what; /* "the Xid" */
    text_array sentences;
};

#define SAY(teller, ...) \
    (*ARRAY_ADD((teller)->arena, &(teller)->sentences) = arena_printf((teller)->arena, __VA_ARGS__))

const struct doc_history_column *series_column(const struct doc_series *series, const char *key)
{
    FOR_EACH(column, series->columns) {
        if (strcmp(column->key, key) == 0)
            return column;
    }
    return NULL;
}

static double value_at(const struct doc_series *series, enum history_column which, int64_t point)
{
    const struct doc_history_column *column = series_column(series, history_columns[which].key);

    return column != NULL && point >= 0 && point < (int64_t)column->mean.count
               ? column->mean.items[point]
               : NAN;
}

static double last_value(const struct doc_series *series, enum history_column which, int64_t point)
{
    double value = NAN;

    for (int64_t back = 0; back < LAST_SECONDS && isnan(value); back++)
        value = value_at(series, which, point - back);
    return value;
}

struct spread {
    double min, max, sum;
    int count;
};

static void spread_add(struct spread *spread, double value)
{
    if (isnan(value))
        return;
    spread->min = spread->count > 0 ? fmin(spread->min, value) : value;
    spread->max = spread->count > 0 ? fmax(spread->max, value) : value;
    spread->sum += value;
    spread->count++;
}

static struct spread spread_of(const struct doc_series *series, enum history_column which,
                               int64_t first, int64_t last)
{
    struct spread spread = {0};

    for (int64_t point = first; point <= last; point++)
        spread_add(&spread, value_at(series, which, point));
    return spread;
}

static const char *range_text(struct arena *arena, struct spread spread, const char *unit)
{
    return round(spread.min) == round(spread.max)
               ? arena_printf(arena, "%.0f %s", spread.max, unit)
               : arena_printf(arena, "%.0f to %.0f %s", spread.min, spread.max, unit);
}

static void add_item(struct buffer *list, const char *format, double value)
{
    if (isnan(value))
        return;
    buffer_add(list, list->length > 0 ? ", " : "");
    buffer_printf(list, "%.*s%.0f%s", (int)strcspn(format, "#"), format, value,
                  strchr(format, '#') + 1);
}

static void tell_state(struct teller *teller)
{
    struct buffer list = {0};

    add_item(&list, "# °C", last_value(teller->own, COLUMN_TEMPERATURE, teller->at));
    add_item(&list, "# W", last_value(teller->own, COLUMN_POWER, teller->at));
    add_item(&list, "an SM clock of # MHz", last_value(teller->own, COLUMN_SM_CLOCK, teller->at));
    add_item(&list, "#% utilisation", last_value(teller->own, COLUMN_UTILIZATION, teller->at));
    /* It is a mean, and that of the incident's own second takes in what came after. */
    add_item(&list, "#% SM activity", last_value(teller->own, COLUMN_SM, teller->at - 1));
    if (list.length > 0)
        SAY(teller, "Just before %s the GPU read %s.", teller->what, list.data);
    else
        SAY(teller, "There is no reading from the last %d s before %s.", LAST_SECONDS,
            teller->what);
    buffer_free(&list);
}

/* A second that has any of the bits of `unless` is told of under that cause. */
static void tell_slowdown(struct teller *teller, unsigned bits, unsigned unless, const char *cause)
{
    struct spread heat = {0}, clock = {0};
    int seconds = 0;
    int64_t last = 0;

    for (int64_t point = 0; point <= teller->at; point++) {
        double events = value_at(teller->own, COLUMN_CLOCK_EVENTS, point);
        if (!(events >= 0 && events <= UINT16_MAX) || ((unsigned)events & bits) == 0 ||
            ((unsigned)events & unless) != 0)
            continue;
        seconds++;
        last = point;
        spread_add(&heat, value_at(teller->own, COLUMN_TEMPERATURE, point));
        spread_add(&clock, value_at(teller->own, COLUMN_SM_CLOCK, point));
    }
    if (seconds == 0)
        return;

    struct buffer more = {0};
    add_item(&more, "at up to # °C", heat.count > 0 ? heat.max : NAN);
    add_item(&more, "with the SM clock down to # MHz",
             clock.count > 0 &&
                     clock.min < spread_of(teller->own, COLUMN_SM_CLOCK, 0, teller->at).max
                 ? clock.min
                 : NAN);
    add_item(&more, "for the last time # s earlier",
             teller->at - last >= LAST_SECONDS ? (double)(teller->at - last) : NAN);
    SAY(teller, "It was slowed by %s for %d s before %s%s%s.", cause, seconds, teller->what,
        more.length > 0 ? ", " : "", more.length > 0 ? more.data : "");
    buffer_free(&more);
}

/* Tells of the latest step between two seconds that is at least that large. */
static void tell_step(struct teller *teller, enum history_column which, double least,
                      const char *unit)
{
    for (int64_t point = teller->at; point > teller->at - RECENT_SECONDS; point--) {
        double to = value_at(teller->own, which, point);
        double from = last_value(teller->own, which, point - 1);
        if (fabs(to - from) >= least) {
            SAY(teller, "%s %s from %.0f to %.0f%s, about %lld s before %s.",
                history_columns[which].label, to > from ? "rose" : "fell", from, to, unit,
                (long long)(teller->at - point + 1), teller->what);
            return;
        }
    }
}

static void tell_other_temperature(struct teller *teller, double degrees)
{
    int64_t point = teller->at;

    if (!(fabs(last_value(teller->own, COLUMN_TEMPERATURE, point) - degrees) >= 10))
        return;
    while (point > 0 && value_at(teller->own, COLUMN_TEMPERATURE, point) != degrees)
        point--;
    SAY(teller, "Its temperature had been %.0f °C, about %lld s before %s.", degrees,
        (long long)(teller->at - point), teller->what);
}

static void tell_warming(struct teller *teller)
{
    struct spread spread = spread_of(teller->own, COLUMN_TEMPERATURE, 0, teller->at);

    tell_other_temperature(teller, spread.min);
    tell_other_temperature(teller, spread.max);
}

static void tell_power_samples(struct teller *teller)
{
    const struct doc_power_samples *samples = &teller->story->readings.power_samples;
    struct spread spread = {0};

    for (size_t i = 0; i < samples->time.count; i++) {
        double age = teller->story->time - samples->time.items[i];
        if (age >= 0 && age < LAST_SECONDS)
            spread_add(&spread, samples->watts.items[i]);
    }
    if (spread.count > 0)
        SAY(teller, "The driver's own last %d power samples before it read %s.", spread.count,
            range_text(teller->arena, spread, "W"));
}

static void tell_neighbours(struct teller *teller)
{
    struct spread heat = {0}, power = {0};

    FOR_EACH(series, teller->history->series) {
        if (series == teller->own || series->instance.known)
            continue;
        spread_add(&heat, last_value(series, COLUMN_TEMPERATURE, teller->at));
        spread_add(&power, last_value(series, COLUMN_POWER, teller->at));
    }
    if (heat.count > 0 && power.count > 0)
        SAY(teller, "Its neighbours read %s and %s at that time.",
            range_text(teller->arena, heat, "°C"), range_text(teller->arena, power, "W"));
}

static void tell_coverage(struct teller *teller)
{
    int64_t after = teller->history->count - 1 - teller->at, last = after;
    int before = spread_of(teller->own, COLUMN_TEMPERATURE, 0, teller->at).count;
    struct spread busy =
        spread_of(teller->own, COLUMN_UTILIZATION, teller->at + LAST_SECONDS, teller->at + after);

    if (before < STORY_BEFORE_SECONDS - LAST_SECONDS)
        SAY(teller, "There are readings for %d of the %d s before it.", before,
            STORY_BEFORE_SECONDS);
    while (last > 0 && isnan(value_at(teller->own, COLUMN_TEMPERATURE, teller->at + last)))
        last--;
    int read = spread_of(teller->own, COLUMN_TEMPERATURE, teller->at + 1, teller->at + last).count;
    if (last - read > LAST_SECONDS)
        SAY(teller, "There are readings for %d of the %lld s after it.", read, (long long)after);
    if (busy.count > 0)
        SAY(teller, "Afterwards its utilisation averaged %.0f%%.", busy.sum / busy.count);
    if (after - last > LAST_SECONDS && last > 1)
        SAY(teller, "Its readings stop %lld s after %s.", (long long)last, teller->what);
    else if (after - last > LAST_SECONDS)
        SAY(teller, "There is no reading from afterwards.");
    if (!teller->story->recording && after < STORY_AFTER_SECONDS - LAST_SECONDS)
        SAY(teller, "Only the first %lld of the %d s after it were saved.", (long long)after,
            STORY_AFTER_SECONDS);
}

static void tell_storm(struct teller *teller)
{
    double lasted = teller->story->last_time - teller->story->time;

    FOR_EACH(tally, teller->story->xids) {
        if (tally->count > 1)
            SAY(teller, "Xid %u came %llu times in all.", tally->xid,
                (unsigned long long)tally->count);
    }
    if (lasted > STORY_AFTER_SECONDS)
        SAY(teller, "Faults went on for %.0f s, which is longer than the readings.", lasted);
}

static void tell_readings(struct teller *teller)
{
    const struct doc_story *story = teller->story;
    const struct doc_history *history = teller->history;

    teller->own = &history->series.items[0];
    teller->at =
        (int64_t)fmin(fmax(floor(story->time - history->start), 0), (double)history->count);
    FOR_EACH(event, story->events) {
        if (event->xid != 0 && fabs(event->time - story->time) < 1)
            teller->what = "the Xid";
    }
    tell_state(teller);
    tell_slowdown(teller, EVENTS_POWER_BRAKE, 0, "the power brake");
    tell_slowdown(teller, EVENTS_HEAT, 0, "heat");
    tell_slowdown(teller, EVENTS_HARDWARE, EVENTS_HARDWARE_SLOWDOWN & ~EVENTS_HARDWARE,
                  "the hardware");
    tell_slowdown(teller, EVENTS_POWER_LIMIT, 0, "its power limit");
    tell_warming(teller);
    tell_step(teller, COLUMN_UTILIZATION, 40, "%");
    tell_step(teller, COLUMN_POWER, 100, " W");
    tell_step(teller, COLUMN_PCIE_LANES, 1, "");
    tell_power_samples(teller);
    tell_neighbours(teller);
    tell_coverage(teller);
}

text_array story_summarise(struct arena *arena, const struct doc_story *story)
{
    const struct doc_history *history = story->readings.history;
    struct teller teller = {
        .arena = arena, .story = story, .history = history, .what = "the incident"};

    if (history == NULL)
        SAY(&teller, "Its readings are damaged.");
    else if (history->series.count == 0 || strcmp(history->series.items[0].uuid, story->uuid) != 0)
        SAY(&teller, "There are no readings of this GPU from that time.");
    else
        tell_readings(&teller);
    tell_storm(&teller);
    return teller.sentences;
}
