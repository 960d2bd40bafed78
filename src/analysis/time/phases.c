#include "analysis/time/phases.h"

enum {
    SHORTEST_PAUSE_NS = 2000000,
    SHORTEST_STALL_NS = 50000000,
    RECURRING = 3, /* so many pauses of a length make it usual */
    UNUSUAL = 3,   /* times the usual length */
    MOST_STALLS = 500,
};

/* Loading a model or saving it can take longer than the work, and is still not the work. */
#define COPY_WEIGHT 0.02
#define STARVED_FROM 0.3

/* A stretch of activity, and the pause after it. */
struct burst {
    struct time_span span;
    double kernel_ns, copy_ns, idle_after_ns;
};

typedef ARRAY_OF(struct burst) burst_array;

static burst_array find_bursts(const struct activity_track *track, struct arena *arena)
{
    burst_array bursts = {0};
    struct burst *last = NULL;

    for (size_t i = 0; i < track->count; i++) {
        const struct track_bin *bin = &track->bins[i];
        int64_t start_ns = (int64_t)i * track->bin_ns;
        if (!bin_is_active(bin)) {
            if (last != NULL)
                last->idle_after_ns += bin->known;
            continue;
        }
        if (last == NULL || last->idle_after_ns >= SHORTEST_PAUSE_NS) {
            last = ARRAY_ADD(arena, &bursts);
            last->span.start_ns = last->span.end_ns = max_i64(start_ns, track->whole.start_ns);
        }
        int64_t end_ns = min_i64(start_ns + track->bin_ns, track->whole.end_ns);
        *(bin->kernel > 0 ? &last->kernel_ns : &last->copy_ns) +=
            (double)(end_ns - last->span.end_ns);
        last->span.end_ns = end_ns;
        last->idle_after_ns = 0;
    }
    return bursts;
}

/* Some bursts, as seen from their start or from their end. */
struct burst_view {
    const struct burst *first;
    ptrdiff_t count, direction;
};

static const struct burst *burst_at(struct burst_view view, ptrdiff_t i)
{
    return view.first + i * view.direction;
}

static double pause_before(struct burst_view view, ptrdiff_t i)
{
    return burst_at(view, view.direction > 0 ? i - 1 : i)->idle_after_ns;
}

/* How long some bursts last, if their pauses are no longer than the usual one. */
static double substance(struct burst_view view, ptrdiff_t from, ptrdiff_t to, double usual_ns,
                        double copy_weight)
{
    double total_ns = 0;

    for (ptrdiff_t i = from; i < to; i++) {
        const struct burst *burst = burst_at(view, i);
        total_ns += burst->kernel_ns + copy_weight * burst->copy_ns;
        if (i > from && (burst->kernel_ns > 0 || copy_weight == 1))
            total_ns += fmin(pause_before(view, i), usual_ns);
    }
    return total_ns;
}

/*
 * The number of bursts that come before the work. Either they are minor and an unusual pause
 * follows them, or all together they are a fraction of one usual burst.
 */
static ptrdiff_t count_outlying(struct burst_view view)
{
    double longest[RECURRING] = {0}; /* of the pauses after the one in hand, the longest first */
    double before_ns = substance(view, 0, view.count, 0, COPY_WEIGHT), after_ns = 0;

    for (ptrdiff_t i = view.count - 1; i > 0; i--) {
        double pause_ns = pause_before(view, i), usual_ns = longest[RECURRING - 1];
        double burst_ns = substance(view, i, i + 1, 0, COPY_WEIGHT);
        before_ns -= burst_ns;
        after_ns += burst_ns;
        if (usual_ns > 0 && before_ns < 0.15 * after_ns / (double)(view.count - i))
            return i;
        if (pause_ns > UNUSUAL * usual_ns) {
            double share = substance(view, 0, i, usual_ns, COPY_WEIGHT);
            bool dwarfed = pause_ns > 2 * share;
            share /= substance(view, i, view.count, usual_ns, 1);
            if (share < (dwarfed ? 0.25 : 0.1))
                return i;
        }
        for (size_t rank = 0; rank < RECURRING; rank++) {
            double shorter_ns = fmin(pause_ns, longest[rank]);
            longest[rank] = fmax(pause_ns, longest[rank]);
            pause_ns = shorter_ns;
        }
    }
    return 0;
}

static void add_pause(struct run_phases *phases, const struct activity_track *track,
                      struct time_span span, struct arena *arena)
{
    double idle_ns = 0;

    for (int64_t at = span.start_ns / track->bin_ns; at < span.end_ns / track->bin_ns; at++)
        idle_ns += track->bins[at].known;
    if (idle_ns >= SHORTEST_PAUSE_NS)
        *ARRAY_ADD(arena, &phases->pauses) = (struct run_pause){span, idle_ns};
}

void phases_trim(struct run_phases *phases, const struct activity_track *track,
                 const struct run_input *input, struct arena *arena)
{
    struct arena scratch = {0};
    burst_array bursts = find_bursts(track, &scratch);
    const struct burst *first = bursts.items;
    ptrdiff_t count = (ptrdiff_t)bursts.count;

    *phases = (struct run_phases){.whole = track->whole, .main = track->whole};
    if (count == 0)
        return;
    /* Twice, since the pauses at one end make those at the other look usual. */
    for (int round = 0; round < 2; round++) {
        ptrdiff_t early =
            input->has_start ? count_outlying((struct burst_view){first, count, 1}) : 0;
        first += early;
        count -= early;
        if (input->has_exit)
            count -= count_outlying((struct burst_view){first + count - 1, count, -1});
    }
    if (input->has_start)
        phases->main.start_ns = first->span.start_ns;
    if (input->has_exit)
        phases->main.end_ns = first[count - 1].span.end_ns;
    for (ptrdiff_t i = 0; i <= count; i++) {
        struct time_span span = {i > 0 ? first[i - 1].span.end_ns : phases->main.start_ns,
                                 i < count ? first[i].span.start_ns : phases->main.end_ns};
        add_pause(phases, track, span, arena);
    }
    arena_free(&scratch);
}

static int longer_first(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

double phases_stall_threshold_ns(const struct run_phases *phases, const struct run_input *input,
                                 int64_t steps)
{
    double *lengths = xcalloc(phases->pauses.count + 1, sizeof(*lengths));
    double main_ns = (double)span_ns(phases->main), paused_ns = 0, stalled_ns = 0;
    size_t count = 0, rank = RECURRING;

    FOR_EACH(pause, phases->pauses)
        paused_ns += lengths[count++] = pause->idle_ns;
    qsort(lengths, count, sizeof(*lengths), longer_first);
    /* A checkpoint comes again and again, but in few of the steps. */
    if (paused_ns < STARVED_FROM * main_ns)
        rank = (size_t)max_i64(RECURRING, min_i64(steps / 4, MOST_STALLS));

    double threshold_ns = fmax(SHORTEST_STALL_NS, rank <= count ? UNUSUAL * lengths[rank - 1] : 0);
    for (size_t i = 0; i < count && lengths[i] > threshold_ns; i++)
        stalled_ns += lengths[i];
    free(lengths);
    /* With no program to speak of, a GPU that is mostly idle is just that. */
    return !input->has_start && stalled_ns > main_ns / 2 ? INFINITY : threshold_ns;
}

static void add_phase(struct run_phases *phases, enum phase_kind kind, int64_t end_ns,
                      struct arena *arena)
{
    size_t count = phases->list.count;
    struct time_span span = {
        count > 0 ? phases->list.items[count - 1].span.end_ns : phases->whole.start_ns, end_ns};

    if (span_ns(span) <= 0)
        return;
    *ARRAY_ADD(arena, &phases->list) = (struct run_phase){kind, span, phases->total_ns[PHASE_WORK]};
    phases->total_ns[kind] += span_ns(span);
    phases->stalls += kind == PHASE_STALL;
}

void phases_divide(struct run_phases *phases, const struct run_input *input, int64_t steps,
                   struct arena *arena)
{
    double threshold_ns = phases_stall_threshold_ns(phases, input, steps);

    add_phase(phases, PHASE_STARTUP, phases->main.start_ns, arena);
    FOR_EACH(pause, phases->pauses) {
        if (pause->idle_ns > threshold_ns) {
            add_phase(phases, PHASE_WORK, pause->span.start_ns, arena);
            add_phase(phases, PHASE_STALL, pause->span.end_ns, arena);
        }
    }
    add_phase(phases, PHASE_WORK, phases->main.end_ns, arena);
    add_phase(phases, PHASE_EXIT, phases->whole.end_ns, arena);
}

static int64_t work_before(const struct run_phases *phases, int64_t time_ns)
{
    const struct run_phase *phase = phases->list.items;

    if (phases->list.count == 0)
        return 0;
    for (size_t count = phases->list.count; count > 1; count -= count / 2) {
        if (phase[count / 2].span.start_ns <= time_ns)
            phase += count / 2;
    }
    if (phase->kind != PHASE_WORK)
        return phase->work_before_ns;
    return phase->work_before_ns +
           max_i64(min_i64(time_ns, phase->span.end_ns) - phase->span.start_ns, 0);
}

int64_t phases_work_ns(const struct run_phases *phases, struct time_span span)
{
    return span_ns(span) > 0 ? work_before(phases, span.end_ns) - work_before(phases, span.start_ns)
                             : 0;
}

const char *phase_name(enum phase_kind kind)
{
    static const char *const names[PHASE_KINDS] = {"startup", "work", "stall", "exit"};

    return names[kind];
}
