/*
 * Doing less than its peers does not make a GPU slow: the stages of a pipeline differ, and a sound
 * GPU at its power cap has a lower clock the harder it works. So a GPU is named only if it lags,
 * and something holds it back that does not hold back its peers.
 */
#include "services/findings/judge/slow.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define LEAST_LAG 0.10
#define LEAST_LASTING_LAG 0.07
#define LEAST_LAG_AT_CAP 0.20 /* sound chips differ by several percent at the same power */
#define MOSTLY 0.5            /* of the busy seconds */
#define SELDOM 0.1
#define LEAST_ACTIVITY 10 /* percent; a unit that does less says little about the work */
#define LIKE_MEMORY 0.75  /* the first rank of a job often holds more */
#define LINK_IN_USE 0.3
#define LINK_FULL 0.7

/* What is compared. NAN is unknown. */
enum peer_figure {
    FIGURE_CLOCK,
    FIGURE_TENSOR, /* activity is a share of the cycles, so these two are multiplied by the clock */
    FIGURE_SM,
    FIGURE_DRAM,
    FIGURE_TEMPERATURE,
    FIGURE_POWER,
    FIGURE_POWER_LIMIT,
    FIGURE_CAPPED,
    FIGURE_PCIE_GENERATION,
    FIGURE_PCIE_LANES,
    FIGURE_NVLINKS,
    FIGURE_COUNT
};

struct comparison {
    const struct window *window;
    double own[FIGURE_COUNT], usual[FIGURE_COUNT]; /* the peers' medians */
    unsigned peers;
    bool peers_are_braked;
    double least_lag;
};

struct lag {
    double share;
    const char *measure, *before, *after; /* the words around the percentage */
};

static double figure_of(const struct subject *gpu, enum peer_figure figure)
{
    const struct window_column *all = gpu->window.all, *busy = gpu->window.busy;
    double clock = column_mean(&busy[COLUMN_SM_CLOCK]);

    switch (figure) {
    case FIGURE_CLOCK:
        return clock;
    case FIGURE_TENSOR:
        return clock * column_mean(&all[COLUMN_TENSOR]);
    case FIGURE_SM:
        return clock * column_mean(&all[COLUMN_SM]);
    case FIGURE_DRAM:
        return column_mean(&all[COLUMN_DRAM]);
    case FIGURE_TEMPERATURE:
        return column_mean(&busy[COLUMN_TEMPERATURE]);
    case FIGURE_POWER:
        return column_mean(&busy[COLUMN_POWER]);
    case FIGURE_POWER_LIMIT:
        return column_mean(&all[COLUMN_POWER_LIMIT]);
    case FIGURE_CAPPED:
        return window_braked_share(&gpu->window, BRAKE_POWER_CAP);
    /* A link steps down while it is idle. */
    case FIGURE_PCIE_GENERATION:
        return column_max(&all[COLUMN_PCIE_GENERATION]);
    case FIGURE_PCIE_LANES:
        return column_max(&all[COLUMN_PCIE_LANES]);
    default:
        return gpu->nvlinks_up.known ? (double)gpu->nvlinks_up.value : NAN;
    }
}

static bool is_at_work(const struct subject *gpu, int64_t now)
{
    return gpu->instance_id < 0 && subject_job(gpu)->sign != SIGN_SEVERAL &&
           now - gpu->memory->job_changed >= WINDOW_SECONDS &&
           gpu->window.busy[COLUMN_SM_CLOCK].seconds >= LEAST_SECONDS;
}

/* Where nothing names the job, GPUs must also hold about as much memory. */
static bool share_a_job(const struct subject *a, const struct subject *b)
{
    const struct job_identity *job = subject_job(a);
    double ratio = column_mean(&a->window.all[COLUMN_MEMORY_USED]) /
                   column_mean(&b->window.all[COLUMN_MEMORY_USED]);

    return job_is_same(job, subject_job(b)) &&
           (job->sign > SIGN_PROGRAM || (ratio >= LIKE_MEMORY && ratio <= 1 / LIKE_MEMORY));
}

static bool is_braked(const struct window *window, enum brake brake)
{
    return window_braked_share(window, brake) >= MOSTLY;
}

static bool is_in_trouble(const struct window *window)
{
    return is_braked(window, BRAKE_HEAT) || is_braked(window, BRAKE_POWER_SUPPLY) ||
           is_braked(window, BRAKE_HARDWARE);
}

static double median(const struct subject *const *peers, unsigned count, enum peer_figure figure)
{
    double sorted[MOST_PEERS];
    unsigned known = 0;

    for (unsigned i = 0; i < count; i++) {
        double value = figure_of(peers[i], figure);
        if (isnan(value))
            continue;
        unsigned at = known++;
        for (; at > 0 && sorted[at - 1] > value; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    return known > 0 ? (sorted[(known - 1) / 2] + sorted[known / 2]) / 2 : NAN;
}

/* Peers that are held back themselves are a measure only if there are no others. */
static void compare(struct comparison *out, const struct subject *gpu, const struct subject *all,
                    size_t count, int64_t now)
{
    const struct subject *peers[2][MOST_PEERS];
    unsigned counts[2] = {0, 0};

    for (const struct subject *other = all; other < all + count && counts[0] < MOST_PEERS;
         other++) {
        if (other == gpu || !is_at_work(other, now) || strcmp(other->model, gpu->model) != 0 ||
            !share_a_job(gpu, other))
            continue;
        bool in_trouble = is_in_trouble(&other->window);
        if (counts[in_trouble] < MOST_PEERS)
            peers[in_trouble][counts[in_trouble]++] = other;
    }
    out->window = &gpu->window;
    out->peers_are_braked = counts[0] == 0;
    out->peers = counts[out->peers_are_braked];
    for (enum peer_figure figure = 0; figure < FIGURE_COUNT; figure++) {
        out->own[figure] = figure_of(gpu, figure);
        out->usual[figure] = median(peers[out->peers_are_braked], out->peers, figure);
    }
}

static double shortfall(const struct comparison *c, enum peer_figure figure)
{
    return 1 - c->own[figure] / c->usual[figure];
}

static struct lag clock_lag(const struct comparison *c)
{
    return (struct lag){shortfall(c, FIGURE_CLOCK), "sm_clock", "its SM clock is",
                        "lower than that of"};
}

/* By the unit that says most about the peers' work. */
static struct lag work_lag(const struct comparison *c)
{
    if (c->usual[FIGURE_TENSOR] >= LEAST_ACTIVITY * c->usual[FIGURE_CLOCK])
        return (struct lag){shortfall(c, FIGURE_TENSOR), "tensor_work", "it does",
                            "less tensor work than"};
    if (c->usual[FIGURE_DRAM] >= LEAST_ACTIVITY)
        return (struct lag){shortfall(c, FIGURE_DRAM), "memory_traffic", "it has",
                            "less memory traffic than"};
    bool is_telling = c->usual[FIGURE_SM] >= LEAST_ACTIVITY * c->usual[FIGURE_CLOCK];
    return (struct lag){is_telling ? shortfall(c, FIGURE_SM) : NAN, "sm_work", "its SMs do",
                        "less work than those of"};
}

/* Where every GPU waits for the slowest, all do the same work, and only the clock shows the lag. */
static struct lag greater_lag(const struct comparison *c)
{
    struct lag clock = clock_lag(c), work = work_lag(c);

    return !c->peers_are_braked && work.share > clock.share + 0.01 ? work : clock;
}

#define EVIDENCE(out, ...) snprintf((out)->evidence, sizeof((out)->evidence), __VA_ARGS__)

/* Returns whether the lag is enough. */
static bool blame(const struct comparison *c, struct lag found, const char *cause,
                  const char *remedy, struct lag *lag, struct doc_finding *out)
{
    *lag = found;
    TEXT_COPY(out->cause, cause);
    TEXT_COPY(out->remedy, remedy);
    return found.share >= c->least_lag;
}

static void add_figure(const struct comparison *c, enum peer_figure figure, const char *name,
                       const char *unit, struct doc_finding *out)
{
    size_t length = strlen(out->evidence);

    if (fabs(c->own[figure] - c->usual[figure]) >= 1)
        snprintf(out->evidence + length, sizeof(out->evidence) - length,
                 " %s is %.0f %s, against %.0f.", name, c->own[figure], unit, c->usual[figure]);
}

static bool blame_brake(const struct comparison *c, double least_share, struct lag found,
                        struct lag *lag, struct doc_finding *out)
{
    /* The hardware's flag comes with the other two, so it is the last. */
    static const struct {
        const char *cause, *name, *remedy;
    } brakes[] = {
        [BRAKE_HEAT] = {"heat", "Heat",
                        "Check its cooling: the fans, the airflow or the cold plate."},
        [BRAKE_POWER_SUPPLY] = {"power", "The power brake",
                                "Check its power cables and the power supplies."},
        [BRAKE_HARDWARE] = {"clocks", "A hardware slowdown",
                            "Check its cooling and its power supply."},
    };

    for (enum brake brake = 0; brake < ARRAY_LEN(brakes); brake++) {
        if (!(window_braked_share(c->window, brake) >= least_share))
            continue;
        EVIDENCE(out, "%s slowed it for %u of the last %d s.", brakes[brake].name,
                 c->window->braked_seconds[brake], WINDOW_SECONDS);
        return blame(c, found, brakes[brake].cause, brakes[brake].remedy, lag, out);
    }
    return false;
}

/* A brake that comes and goes explains only a lower clock, and only one that nothing else does. */
static bool by_brake(const struct comparison *c, struct lag *lag, struct doc_finding *out)
{
    return blame_brake(c, MOSTLY, greater_lag(c), lag, out) ||
           (window_braked_share(c->window, BRAKE_POWER_CAP) < SELDOM &&
            blame_brake(c, SELDOM, clock_lag(c), lag, out));
}

/* Whether the units are used in the same proportions, and so the GPUs should clock alike. */
static bool has_like_work(const struct comparison *c)
{
    double sm = 1 - shortfall(c, FIGURE_SM);

    return c->usual[FIGURE_TENSOR] >= LEAST_ACTIVITY * c->usual[FIGURE_CLOCK] && sm <= 1.02 &&
           fabs((1 - shortfall(c, FIGURE_TENSOR)) / sm - 1) <= 0.05 &&
           fabs((1 - shortfall(c, FIGURE_DRAM)) / sm - 1) <= 0.1;
}

static bool by_power_cap(const struct comparison *c, struct lag *lag, struct doc_finding *out)
{
    if (!is_braked(c->window, BRAKE_POWER_CAP))
        return false;
    if (shortfall(c, FIGURE_POWER_LIMIT) >= LEAST_LAG) {
        EVIDENCE(out, "It runs at a power limit of %.0f W, against %.0f.",
                 c->own[FIGURE_POWER_LIMIT], c->usual[FIGURE_POWER_LIMIT]);
        return blame(c, greater_lag(c), "power",
                     "Give it the same power limit as the others, unless that is meant.", lag, out);
    }
    EVIDENCE(out, "They all run at the power limit, with the same mix of work.");
    return c->usual[FIGURE_CAPPED] >= MOSTLY && has_like_work(c) &&
           blame(c, clock_lag(c), "power", "Run `warpgauge check` on it once it is free.", lag,
                 out) &&
           lag->share >= LEAST_LAG_AT_CAP - (LEAST_LAG - c->least_lag);
}

/* After by_brake, which takes every lower clock that a brake explains. */
static bool by_clock(const struct comparison *c, struct lag *lag, struct doc_finding *out)
{
    EVIDENCE(out, "It is busy, and neither heat nor power holds its clock down.");
    return window_braked_share(c->window, BRAKE_POWER_CAP) < SELDOM &&
           window_braked_share(c->window, BRAKE_IDLE) < SELDOM &&
           column_mean(&c->window->all[COLUMN_UTILIZATION]) >= 80 &&
           blame(c, clock_lag(c), "clocks",
                 "See whether its clocks are locked: nvidia-smi -q -d CLOCK,PERFORMANCE.", lag,
                 out);
}

/* In bytes a second, one way. */
static double pcie_capacity(const double *figures)
{
    return 0.25e9 * figures[FIGURE_PCIE_LANES] * pow(2, figures[FIGURE_PCIE_GENERATION] - 1);
}

/* Many sound boards have a slot of half the width, so such a link must also be in use. */
static bool by_pcie(const struct comparison *c, struct lag *lag, struct doc_finding *out)
{
    const struct window_column *all = c->window->all;
    double lost = 1 - pcie_capacity(c->own) / pcie_capacity(c->usual);
    double used = fmax(column_mean(&all[COLUMN_PCIE_RX]), column_mean(&all[COLUMN_PCIE_TX])) /
                  pcie_capacity(c->own);
    struct lag found = work_lag(c);

    /* More traffic than the link could carry shows that it has stepped up since it was read. */
    if (!(lost >= 0.45) || used > 1.1 ||
        !(used >= LINK_IN_USE || shortfall(c, FIGURE_PCIE_LANES) >= 0.75))
        return false;
    if (used >= LINK_FULL && !(found.share >= c->least_lag))
        found = (struct lag){lost, "pcie_bandwidth", "its PCIe link is full, and has",
                             "less bandwidth than those of"};
    EVIDENCE(out, "Its PCIe link is generation %.0f x%.0f, against generation %.0f x%.0f.",
             c->own[FIGURE_PCIE_GENERATION], c->own[FIGURE_PCIE_LANES],
             c->usual[FIGURE_PCIE_GENERATION], c->usual[FIGURE_PCIE_LANES]);
    return blame(c, found, "pcie_link", "Reseat the GPU or its riser, or use a wider slot.", lag,
                 out);
}

static bool by_nvlink(const struct comparison *c, struct lag *lag, struct doc_finding *out)
{
    EVIDENCE(out, "It has %.0f NVLinks up, against %.0f.", c->own[FIGURE_NVLINKS],
             c->usual[FIGURE_NVLINKS]);
    /* With none, it is a GPU that has no bridge. */
    return c->own[FIGURE_NVLINKS] > 0 && c->own[FIGURE_NVLINKS] + 1 <= c->usual[FIGURE_NVLINKS] &&
           blame(c, work_lag(c), "nvlink", "See which links are down: dcgmi nvlink -s.", lag, out);
}

static void describe(const struct comparison *c, const struct job_identity *job, struct lag lag,
                     struct doc_finding *out)
{
    static const char *const places[] = {
        [SIGN_NONE] = "with a like load",      [SIGN_PROGRAM] = "with the same program",
        [SIGN_CONTAINER] = "in its container", [SIGN_POD] = "in its pod",
        [SIGN_POD_GROUP] = "in its job",       [SIGN_SLURM] = "in its job"};

    snprintf(out->text, sizeof(out->text), "Slow: %s %.0f%% %s %u like GPU%s %s.", lag.before,
             100 * lag.share, lag.after, c->peers, c->peers > 1 ? "s" : "", places[job->sign]);
    add_figure(c, FIGURE_TEMPERATURE, "Its temperature", "°C", out);
    add_figure(c, FIGURE_CLOCK, "Its SM clock", "MHz", out);
    add_figure(c, FIGURE_POWER, "Its power", "W", out);
    TEXT_COPY(out->measure, lag.measure);
    out->lag = real_if(true, round(1000 * lag.share) / 1000);
    out->peers = c->peers;
}

bool find_slow(const struct subject *gpu, const struct subject *all, size_t count, int64_t now,
               bool is_found, struct doc_finding *out)
{
    struct comparison c = {.least_lag = is_found ? LEAST_LASTING_LAG : LEAST_LAG};
    struct doc_finding found = {0};
    struct lag lag;

    if (!is_at_work(gpu, now))
        return false;
    compare(&c, gpu, all, count, now);
    if (c.peers == 0 ||
        !(by_brake(&c, &lag, &found) || by_power_cap(&c, &lag, &found) ||
          by_clock(&c, &lag, &found) || by_pcie(&c, &lag, &found) || by_nvlink(&c, &lag, &found)))
        return false;
    describe(&c, subject_job(gpu), lag, &found);
    *out = found;
    return true;
}
