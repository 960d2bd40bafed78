/* The PCIe test. */
#include "check/judge/judging.h"

/* A link carries about 80% of its raw rate. A distant CPU or an IOMMU takes some of that. */
#define LEAST_SHARE_OF_LINK 0.4

enum {
    FULL_LANES = 16,
    MOST_REPLAYS = 80,
};

/* The width or the generation. */
struct link_trait {
    enum check_reading reading;
    enum check_quantity quantity;
    enum check_cause cause;
    const char *prefix;
    unsigned got, own, port, asked; /* each 0 if it is not known */
    bool is_far_below;              /* `own`, further than slots commonly are */
    enum check_verdict below_port;
};

static double raw_bytes_per_s(unsigned generation, unsigned lanes)
{
    double per_lane = generation == 0   ? 0
                      : generation <= 2 ? 0.25e9 * generation
                                        : 1e9 * 128 / 130 * (1U << (generation - 3));

    return per_lane * lanes;
}

/* An idle link may fall back, but it never shows more than it has trained to. */
static unsigned best_seen(const struct gpu_evidence *gpu, enum check_reading reading)
{
    const struct optional_real *seen = &gpu->tests[CHECK_PCIE].seen.highest[reading];

    return (unsigned)(seen->known ? seen->value : gpu->first.of[reading].value);
}

static bool trails_others(const struct judging *j, const struct link_trait *trait)
{
    unsigned others = 0, better = 0;

    FOR_EACH(other, j->node->gpus) {
        if (other == j->gpu || !is_same_model(other, j->gpu))
            continue;
        others++;
        better += best_seen(other, trait->reading) > trait->got;
    }
    return others >= 2 && 4 * better >= 3 * others;
}

static void judge_trait(struct judging *j, const struct link_trait *trait)
{
    const char *prefix = trait->prefix;
    unsigned allowed = trait->port > 0 && trait->port < trait->own ? trait->port : trait->own;

    if (trait->got == 0) {
        leave_unjudged(j, trait->cause);
        if (trait->asked > 0 || !j->gpu->latest.is_unsupported[trait->reading])
            add_finding(j, CHECK_NOT_RUN, FOUND_NO_EVIDENCE,
                        "The link's %s was not read while the copies ran.",
                        trait->reading == READ_LANES ? "width" : "generation");
        return;
    }
    add_measure(j, trait->quantity, "", trait->got, trait->asked > 0 ? BASIS_ASKED : BASIS_OWN,
                trait->asked > 0 ? trait->asked : allowed);
    if (trait->asked > 0) {
        if (trait->got < trait->asked)
            add_finding(j, CHECK_FAIL, trait->cause,
                        "The link runs at %s%u, and %s%u was asked for.", prefix, trait->got,
                        prefix, trait->asked);
    } else if (trait->got >= allowed) {
        if (trait->reading == READ_LANES && trait->got < FULL_LANES)
            add_finding(j, CHECK_NOTE, FOUND_SETTING, "The GPU and its slot allow only x%u.",
                        allowed);
    } else if (trails_others(j, trait)) {
        add_finding(j, CHECK_FAIL, trait->cause,
                    "The link runs at %s%u under load. The GPU allows %s%u, and the GPUs like it "
                    "do better.",
                    prefix, trait->got, prefix, allowed);
    } else if (trait->port > 0) {
        add_finding(j, trait->below_port, trait->cause,
                    "The link runs at %s%u under load, though both its ends allow %s%u.", prefix,
                    trait->got, prefix, allowed);
    } else {
        add_finding(j, trait->is_far_below ? CHECK_WARN : CHECK_NOTE, trait->cause,
                    "The link runs at %s%u, and the GPU allows %s%u. Its slot cannot be seen from "
                    "here, and may allow no more.",
                    prefix, trait->got, prefix, allowed);
    }
}

static double speed_in(const struct load_outcome *outcome)
{
    return outcome->copies.in.bytes_per_s;
}

static double speed_out(const struct load_outcome *outcome)
{
    return outcome->copies.out.bytes_per_s;
}

/* Only a reading under load counts, and not one that the copies themselves prove too low. */
static unsigned generation_under_load(const struct judging *j, unsigned lanes)
{
    const struct load_outcome *outcome = &j->test->attempt.outcome;
    unsigned most = (unsigned)j->gpu->latest.of[READ_MAX_GENERATION].value;
    unsigned seen = best_seen(j->gpu, READ_GENERATION);
    double raw = raw_bytes_per_s(seen, lanes);

    if (seen >= most)
        return seen;
    bool is_stale = lanes > 0 && (speed_in(outcome) > raw || speed_out(outcome) > raw);
    return j->test->seen.highest_loaded[READ_GENERATION].known && !is_stale ? seen : 0;
}

/* Returns the link's raw rate, or 0. */
static double judge_link(struct judging *j)
{
    const struct gpu_evidence *gpu = j->gpu;
    const struct check_limits *limits = &j->request->limits;
    unsigned lanes = best_seen(gpu, READ_LANES), generation = generation_under_load(j, lanes);
    unsigned own_lanes = (unsigned)gpu->latest.of[READ_MAX_LANES].value;
    unsigned own_generation = (unsigned)gpu->latest.of[READ_MAX_GENERATION].value;
    /* The two ends of a real link agree on its width. */
    struct upstream_port port = gpu->port.lanes == (unsigned)gpu->first.of[READ_LANES].value
                                    ? gpu->port
                                    : (struct upstream_port){0};
    /* Firmware is often set to hold a slot one generation back. */
    bool is_far_behind =
        generation + 2 <=
        min_i64(own_generation, port.max_generation > 0 ? port.max_generation : own_generation);

    judge_trait(j, &(struct link_trait){READ_LANES, MEASURED_PCIE_WIDTH, FOUND_NARROW_LINK, "x",
                                        lanes, own_lanes, port.max_lanes, limits->pcie_lanes,
                                        4 * lanes <= own_lanes, CHECK_FAIL});
    judge_trait(j,
                &(struct link_trait){READ_GENERATION, MEASURED_PCIE_GENERATION,
                                     FOUND_LOW_GENERATION, "generation ", generation,
                                     own_generation, port.max_generation, limits->pcie_generation,
                                     is_far_behind, is_far_behind ? CHECK_FAIL : CHECK_WARN});
    return raw_bytes_per_s(generation, lanes);
}

/* Those that jobs or other checks may be using, which this check cannot make rest. */
static unsigned count_gpus_of_others(const struct judging *j)
{
    unsigned count = 0;

    FOR_EACH(gpu, j->node->gpus)
        count += gpu != j->gpu && gpu->is_readable &&
                 (!gpu->is_chosen || gpu->is_claimed || is_shared(gpu, CHECK_PCIE));
    return count;
}

static void judge_direction(struct judging *j, const struct speed *speed,
                            enum check_quantity quantity, double raw)
{
    double own = speed->read(&j->test->attempt.outcome),
           least = j->request->limits.pcie_bytes_per_s;
    size_t count;
    double others = speed_of_others(j, speed, &count);

    add_measure(j, quantity, "", own, least > 0 ? BASIS_ASKED : BASIS_PEAK,
                least > 0 ? least : raw);
    if (own < least) {
        add_finding(j, speed_verdict(j, CHECK_FAIL), FOUND_SLOW_COPIES,
                    "%s run at %.3g GB/s, and at least %.3g was asked for.", speed->what,
                    own / GIGA, least / GIGA);
    } else if (least == 0 && own < LEAST_SHARE_OF_LINK * raw &&
               !reads_as(&j->gpu->latest, READ_CONFIDENTIAL, 1)) { /* which encrypts each copy */
        /* GPUs behind one switch divide its link between them. */
        bool is_fair_share =
            j->test->was_alone && own * (1 + count_gpus_of_others(j)) >= LEAST_SHARE_OF_LINK * raw;
        enum check_verdict verdict = count > 1 && 2 * own < others ? CHECK_FAIL : CHECK_WARN;
        add_finding(j, is_fair_share ? CHECK_NOTE : speed_verdict(j, verdict), FOUND_SLOW_COPIES,
                    "%s run at %.3g GB/s, on a link of %.3g GB/s.%s", speed->what, own / GIGA,
                    raw / GIGA,
                    is_fair_share ? " GPUs outside this check may have been sharing it." : "");
    }
}

static void judge_replays(struct judging *j)
{
    const struct optional_integer *asked = &j->request->limits.replays;
    double replays = j->test->seen.growth[READ_REPLAYS];
    double most = asked->known ? (double)asked->value : MOST_REPLAYS;

    if (!j->gpu->latest.of[READ_REPLAYS].known)
        return;
    add_measure(j, MEASURED_REPLAYS, "", replays, asked->known ? BASIS_ASKED : BASIS_LIMIT, most);
    if (replays > most)
        add_finding(j, CHECK_FAIL, FOUND_REPLAYS,
                    "The link had to send %.0f packets again, and the limit is %.0f.", replays,
                    most);
}

void judge_pcie(struct judging *j)
{
    static const struct speed in = {"Copies to the GPU", "GB/s", GIGA, speed_in};
    static const struct speed out = {"Copies from the GPU", "GB/s", GIGA, speed_out};
    const struct copy_result *copies = &j->test->attempt.outcome.copies;
    double raw = 0;

    if (copies->in.wrong.count > 0)
        add_wrong_words(j, FOUND_WRONG_COPY, "A copy to the GPU", &copies->in.wrong);
    if (copies->out.wrong.count > 0)
        add_wrong_words(j, FOUND_WRONG_COPY, "A copy from the GPU", &copies->out.wrong);
    j->is_incomplete = j->result.findings.count > 0;
    if (judge_failed_attempt(j, &j->test->attempt) || j->is_incomplete)
        return;
    if (j->gpu->latest.of[READ_C2C_LINKS].value > 0 ||
        j->test->attempt.outcome.device.shares_host_memory)
        add_finding(j, CHECK_NOTE, FOUND_SETTING,
                    "Copies do not go over PCIe, so that link is not judged.");
    else
        raw = judge_link(j);
    judge_direction(j, &in, MEASURED_COPY_IN, raw);
    judge_direction(j, &out, MEASURED_COPY_OUT, raw);
    judge_replays(j);
}
