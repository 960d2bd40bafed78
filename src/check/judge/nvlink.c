/* The state of a GPU's NVLinks, and their errors. It needs no load. */
#include "check/judge/judging.h"

enum {
    FABRIC_JOINED = 3
};

static uint32_t links_up(const struct gpu_evidence *gpu)
{
    return (uint32_t)gpu->latest.of[READ_LINKS_UP].value;
}

static int count_of(uint32_t links)
{
    return __builtin_popcount(links);
}

/* The links of the best connected GPU of the same model. */
static uint32_t best_of_others(const struct judging *j)
{
    uint32_t best = 0;

    FOR_EACH(other, j->node->gpus) {
        if (other != j->gpu && is_same_model(other, j->gpu) &&
            count_of(links_up(other)) > count_of(best))
            best = links_up(other);
    }
    return best;
}

/* A link is also down if the GPU at its other end is gone, or has MIG on. */
static bool has_excuse(const struct judging *j)
{
    FOR_EACH(other, j->node->gpus) {
        if (!other->is_readable || reads_as(&other->latest, READ_MIG, 1))
            return !reads_as(&j->gpu->latest, READ_FABRIC, FABRIC_JOINED);
    }
    return false;
}

static const char *list_links(struct arena *arena, uint32_t links)
{
    const char *list = "";

    for (unsigned link = 0; link < 32; link++) {
        if (links >> link & 1)
            list = arena_printf(arena, "%s%s%u", list, list[0] != '\0' ? ", " : "", link);
    }
    return list;
}

/*
 * A link with no cable looks like a dead one. Boards are wired with an even number of links, so
 * only an even number on another GPU proves that this one should have as many.
 */
static void judge_count(struct judging *j, uint32_t up, uint32_t best)
{
    int count = count_of(up), most = count_of(best);
    /* A virtual machine that was given one GPU of a fabric has its links turned off. */
    bool has_fabric =
        reads_as(&j->gpu->latest, READ_FABRIC, FABRIC_JOINED) && j->node->gpus.count > 1;

    if (count < most) {
        bool is_proven = most % 2 == 0 && (count > 0 || has_fabric) && !has_excuse(j);
        add_finding(j, is_proven ? CHECK_FAIL : CHECK_WARN, FOUND_NVLINK_DOWN,
                    "%d NVLinks are up, and a GPU like it has %d. Down: %s.", count, most,
                    list_links(j->arena, best & ~up));
    } else if (count == 0 && has_fabric) {
        add_finding(j, CHECK_FAIL, FOUND_NVLINK_DOWN,
                    "The GPU is part of an NVLink fabric, but none of its links is up.");
    } else if (count == 0) {
        add_finding(j, CHECK_NOT_APPLICABLE, FOUND_NO_HARDWARE,
                    "No NVLink is up, as on a GPU that has no bridge.");
    } else if (count > 1 && count % 2 == 1) {
        add_finding(j, CHECK_WARN, FOUND_NVLINK_DOWN,
                    "%d NVLinks are up, an odd number, so one may be down.", count);
    }
}

/* The links are judged as the loads have left them. */
static bool was_read_last(const struct gpu_evidence *gpu)
{
    for (enum check_test test = CHECK_PEER; test > CHECK_SOFTWARE; test--) {
        if (gpu->tests[test].attempt.state != ATTEMPT_NOT_MADE)
            return gpu->tests[test].was_watched;
    }
    return true;
}

static void judge_state(struct judging *j)
{
    const struct gpu_readings *latest = &j->gpu->latest;
    const struct optional_integer *asked = &j->request->limits.nvlinks_up;
    uint32_t up = links_up(j->gpu), best = best_of_others(j);

    if (!latest->is_unsupported[READ_LINKS_UP] &&
        !(latest->of[READ_LINKS_UP].known && was_read_last(j->gpu))) {
        add_finding(j, CHECK_NOT_RUN, FOUND_NO_EVIDENCE, "The state of its NVLinks is not known.");
    } else if (asked->known) {
        add_measure(j, MEASURED_NVLINKS_UP, "", count_of(up), BASIS_ASKED, (double)asked->value);
        if (count_of(up) < asked->value)
            add_finding(j, CHECK_FAIL, FOUND_NVLINK_DOWN,
                        "%d NVLinks are up, and %lld were asked for.", count_of(up),
                        (long long)asked->value);
    } else if (latest->is_unsupported[READ_LINKS_UP]) {
        add_finding(j, CHECK_NOT_APPLICABLE, FOUND_NO_HARDWARE, "The GPU has no NVLink.");
    } else if (up == 0 && reads_as(latest, READ_MIG, 1)) {
        add_finding(j, CHECK_NOT_APPLICABLE, FOUND_MIG, "MIG turns its NVLinks off.");
    } else {
        add_measure(j, MEASURED_NVLINKS_UP, "", count_of(up), BASIS_OTHERS, count_of(best));
        judge_count(j, up, best);
    }
}

void judge_nvlink(struct judging *j)
{
    judge_state(j);
    FOR_EACH(incident, j->gpu->latest.incidents) {
        if (is_of_nvlink(incident))
            add_incident(j, incident);
    }
}
