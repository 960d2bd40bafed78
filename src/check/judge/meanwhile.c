/* What the driver reported while a test ran. */
#include "check/judge/judging.h"

enum {
    LEAST_SLOWDOWN_SAMPLES = 3
};

static void judge_xid(struct judging *j, const struct doc_xid *xid)
{
    enum load_state state = j->test->attempt.state;
    /* It may be another program's, or come of our own being killed. */
    bool is_excused = strcmp(xid->culprit, "application") == 0 &&
                      (is_shared(j->gpu, j->result.test) || state == ATTEMPT_CROWDED_OUT ||
                       state == ATTEMPT_DIED);
    enum check_verdict verdict = strcmp(xid->culprit, "nobody") == 0 ? CHECK_NOTE
                                 : is_excused                        ? CHECK_WARN
                                                                     : CHECK_FAIL;
    struct check_finding *finding = add_finding(
        j, verdict, FOUND_XID, "The driver reported Xid %u (%s) %s.", xid->xid, xid->name,
        j->result.test == CHECK_SOFTWARE ? "after the GPU's tests" : "during the test");

    finding->xid = integer_if(true, xid->xid);
    FOR_EACH(incident, j->gpu->latest.incidents) {
        if (incident->xid != xid->xid)
            continue;
        finding->code = arena_text(j->arena, incident->code);
        if (incident->level == HEALTH_FAILED)
            finding->remedy = arena_text(j->arena, incident->remedy);
    }
}

static void judge_ecc(struct judging *j)
{
    const struct optional_integer *most = &j->request->limits.corrected_errors;
    const double *growth = j->test->seen.growth;

    if (growth[READ_UNCORRECTED] > 0)
        add_finding(j, CHECK_FAIL, FOUND_UNCORRECTED_ECC,
                    "ECC found %.0f errors that it could not correct.", growth[READ_UNCORRECTED]);
    if (growth[READ_CORRECTED] > (double)most->value)
        add_finding(j, most->known ? CHECK_FAIL : CHECK_WARN, FOUND_CORRECTED_ECC,
                    "ECC corrected %.0f errors.", growth[READ_CORRECTED]);
}

static void judge_heat(struct judging *j, const char *part, enum check_reading reading, double most)
{
    double highest = j->test->seen.highest[reading].value;

    if (most > 0 && highest > most)
        add_finding(j, CHECK_FAIL, FOUND_TOO_HOT, "The %s reached %.0f C, and its limit is %.0f C.",
                    part, highest, most);
}

/* The power cap is not among them: a sound GPU under load runs at it. */
static void judge_slowdowns(struct judging *j)
{
    static const struct {
        unsigned bit;
        enum check_reading time; /* which also shows one that fell between two readings */
        enum check_verdict verdict;
        enum check_cause cause;
        const char *text;
    } kinds[] = {
        {SLOWDOWN_HARDWARE_THERMAL, READ_HARDWARE_THERMAL_NS, CHECK_FAIL, FOUND_THERMAL_SLOWDOWN,
         "Heat made the hardware slow the GPU."},
        {SLOWDOWN_SOFTWARE_THERMAL, READ_SOFTWARE_THERMAL_NS, CHECK_WARN, FOUND_THERMAL_SLOWDOWN,
         "The driver lowered the clocks to keep the GPU cool enough."},
        {SLOWDOWN_POWER_BRAKE, READ_POWER_BRAKE_NS, CHECK_FAIL, FOUND_HARDWARE_SLOWDOWN,
         "An outside power brake slowed the GPU."},
    };
    const struct observation *seen = &j->test->seen;
    unsigned ignored = j->request->ignored_slowdowns;

    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if ((seen->clock_events & kinds[i].bit) == 0 && seen->growth[kinds[i].time] == 0)
            continue;
        add_finding(j, ignored & kinds[i].bit ? CHECK_NOTE : kinds[i].verdict, kinds[i].cause, "%s",
                    kinds[i].text);
    }
    /* This flag also comes with two of those, and for a moment while the clocks change. */
    if ((seen->clock_events & (SLOWDOWN_HARDWARE_THERMAL | SLOWDOWN_POWER_BRAKE)) == 0 &&
        seen->slowdown_samples >= LEAST_SLOWDOWN_SAMPLES &&
        2 * seen->slowdown_samples > seen->event_samples)
        add_finding(j, ignored & SLOWDOWN_HARDWARE ? CHECK_NOTE : CHECK_FAIL,
                    FOUND_HARDWARE_SLOWDOWN, "The hardware slowed the GPU for most of the test.");
}

/* Those that the findings above, or the nvlink test, tell more exactly. */
static bool is_told_otherwise(const struct judging *j, const struct doc_incident *incident)
{
    return incident->xid != 0 || incident->test[0] != '\0' ||
           strstr(incident->code, "_CLOCK_THROTTLE_") != NULL ||
           strcmp(incident->code, "DCGM_FR_VOLATILE_DBE_DETECTED") == 0 ||
           (is_of_nvlink(incident) && (j->request->tests & CHECK_BIT(CHECK_NVLINK)) != 0);
}

void judge_meanwhile(struct judging *j)
{
    const struct optional_real *limits = j->gpu->latest.of;
    double asked = j->request->limits.temperature_c;

    FOR_EACH(xid, j->test->seen.xids)
        judge_xid(j, xid);
    judge_ecc(j);
    FOR_EACH(incident, j->test->seen.incidents) {
        if (!is_told_otherwise(j, incident))
            add_incident(j, incident);
    }
    if (j->result.test == CHECK_SOFTWARE)
        return;
    judge_heat(j, "GPU", READ_CELSIUS, asked > 0 ? asked : limits[READ_MAX_CELSIUS].value);
    judge_heat(j, "memory", READ_MEMORY_CELSIUS, limits[READ_MAX_MEMORY_CELSIUS].value);
    judge_slowdowns(j);
}
