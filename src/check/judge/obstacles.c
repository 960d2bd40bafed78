/* Why a load is not started, and what it means when one does not come to its end. */
#include "check/judge/judging.h"
#include "sources/nvidia/abi/cuda_abi.h"

enum {
    BUSY_PERCENT = 10,
    BUSY_MIB = 1024,
    COMPUTE_PROHIBITED = 1,
};

/* A container does not see others' processes, so their work and their memory count too. */
bool judge_is_busy(const struct gpu_readings *readings, struct buffer *why)
{
    const struct optional_real *of = readings->of;
    struct buffer dropped = {0}, *text = why != NULL ? why : &dropped;
    size_t length = text->length;
    /* Memory that the CPU shares also holds the kernel's cache of files. */
    bool owns_memory = readings->drawing == 0 && of[READ_C2C_LINKS].value == 0;

    if (readings->computing > 0)
        buffer_printf(text, "The GPU is in use by %u process%s (%s)", readings->computing,
                      readings->computing > 1 ? "es" : "", readings->process);
    else if (of[READ_UTILIZATION].value >= BUSY_PERCENT)
        buffer_printf(text, "The GPU is %.0f%% busy", of[READ_UTILIZATION].value);
    else if (owns_memory && of[READ_USED_MIB].value > BUSY_MIB)
        buffer_printf(text, "%.0f MiB of the GPU's memory are in use", of[READ_USED_MIB].value);
    else if (!readings->knows_processes && !of[READ_UTILIZATION].known)
        buffer_add(text, "The GPU does not say whether it is in use");
    bool is_busy = text->length > length;
    buffer_free(&dropped);
    return is_busy;
}

/* A load could make these worse. A fault of a link or of cooling is no such reason. */
static bool is_unfit(const struct doc_verdict *health)
{
    FOR_EACH(incident, health->incidents) {
        bool is_grave = incident->level == HEALTH_FAILED && !is_of_nvlink(incident);
        if (incident->test[0] == '\0' && (is_grave || strstr(incident->code, "_PENDING_") != NULL))
            return true;
    }
    return false;
}

/* After these a later test would mislead: bad memory, for one, makes a sound SM look wrong. */
static bool spoils_later_tests(const struct check_request *request,
                               const struct check_finding *finding)
{
    switch (finding->cause) {
    case FOUND_HANG:
    case FOUND_BUSY:
        return finding->verdict != CHECK_WARN;
    case FOUND_WRONG_BITS:
    case FOUND_WRONG_RESULT:
        if (request->flips.offset.known || request->flips.sm.known)
            return false;
        /* fall through */
    case FOUND_WRONG_ADDRESS:
    case FOUND_WRONG_COPY:
    case FOUND_CUDA_ERROR:
    case FOUND_ALLOCATION:
    case FOUND_INCIDENT:
    case FOUND_XID:
    case FOUND_UNCORRECTED_ECC:
    case FOUND_TOO_HOT:
        return finding->verdict == CHECK_FAIL && !request->force;
    default:
        return false;
    }
}

static bool judge_earlier_tests(struct judging *j)
{
    const struct check_case of = {j->request, j->node, j->arena};

    for (enum check_test test = CHECK_MEMORY; test < j->result.test; test++) {
        if (j->gpu->tests[test].attempt.state == ATTEMPT_NOT_MADE)
            continue;
        struct check_result earlier = judge_test(&of, j->gpu, test);
        enum check_cause cause = j->gpu->tests[test].was_watched || j->node->ending != ENDED_WHOLE
                                     ? CHECK_CAUSE_COUNT
                                     : FOUND_NO_EVIDENCE;
        FOR_EACH(finding, earlier.findings) {
            if (spoils_later_tests(j->request, finding))
                cause = finding->cause == FOUND_BUSY ? FOUND_BUSY : FOUND_UNFIT;
        }
        if (cause != CHECK_CAUSE_COUNT)
            return add_finding(j, CHECK_NOT_RUN, cause, "The GPU was left alone after its %s test.",
                               check_test_name(test));
    }
    return false;
}

bool judge_obstacle(struct judging *j)
{
    const struct gpu_evidence *gpu = j->gpu;
    const struct load_attempt *cuda = &j->node->cuda;
    struct buffer busy = {0};
    bool is_busy = judge_is_busy(&gpu->first, &busy) && !j->request->force;
    const struct {
        bool holds;
        enum check_cause cause;
        const char *text;
    } obstacles[] = {
        {!gpu->is_readable, FOUND_NO_EVIDENCE, "The driver gives no readings of the GPU."},
        {gpu->is_withheld, FOUND_NO_ACCESS, "This process may not open the GPU."},
        {cuda->state == ATTEMPT_NOT_STARTED, FOUND_CANNOT_RUN,
         "No process could be started for the test."},
        {cuda->state != ATTEMPT_STOPPED && cuda->outcome.why.status != STATUS_OK, FOUND_NO_CUDA,
         "CUDA's library does not load."},
        {gpu->is_claimed, FOUND_OTHER_CHECK, "Another check is testing the GPU."},
        {reads_as(&gpu->first, READ_MIG, 1), FOUND_MIG,
         "MIG is on, so no process can use the whole GPU."},
        {reads_as(&gpu->first, READ_COMPUTE_MODE, COMPUTE_PROHIBITED), FOUND_CANNOT_RUN,
         "The GPU's compute mode lets no process use it."},
        {is_unfit(&gpu->card.health) && !j->request->force, FOUND_UNFIT,
         "The GPU has a fault that a load could make worse."},
        {is_busy, FOUND_BUSY,
         arena_printf(j->arena, "%s, so it was left alone.", is_busy ? busy.data : "")},
    };

    buffer_free(&busy);
    for (size_t i = 0; i < ARRAY_LEN(obstacles); i++) {
        if (obstacles[i].holds)
            return add_finding(j, CHECK_NOT_RUN, obstacles[i].cause, "%s", obstacles[i].text);
    }
    return judge_earlier_tests(j);
}

/* Any other error may be the set-up's, or our own. */
static bool blames_gpu(const struct judging *j, const struct load_attempt *attempt)
{
    switch (attempt->outcome.why.code) {
    case CUDA_ECC_UNCORRECTABLE:
    case CUDA_NVLINK_UNCORRECTABLE:
        return true;
    case CUDA_LAUNCH_TIMEOUT: /* a display's watchdog */
        return j->gpu->first.drawing == 0;
    case CUDA_ILLEGAL_ADDRESS:
    case CUDA_LAUNCH_FAILED:
    case CUDA_EXTERNAL_DEVICE:
    case CUDA_UNKNOWN:
        return attempt->has_opened;
    default: /* the exceptions of an SM, such as an illegal instruction */
        return attempt->outcome.why.code >= CUDA_HARDWARE_STACK_ERROR &&
               attempt->outcome.why.code <= CUDA_INVALID_PC;
    }
}

static void judge_error(struct judging *j, const struct load_attempt *attempt)
{
    const struct reason *why = &attempt->outcome.why;
    /* The PCIe test also allocates the host's memory, which a limit on locked pages may refuse. */
    bool lacks_memory = why->code == CUDA_OUT_OF_MEMORY && attempt->has_opened &&
                        j->result.test != CHECK_PCIE && !is_shared(j->gpu, j->result.test);

    if (lacks_memory)
        add_finding(j, CHECK_FAIL, FOUND_ALLOCATION,
                    "The GPU is idle, but refuses to allocate its memory: %s.", why->text);
    else if (blames_gpu(j, attempt))
        add_finding(j, CHECK_FAIL,
                    why->code == CUDA_ECC_UNCORRECTABLE ? FOUND_UNCORRECTED_ECC : FOUND_CUDA_ERROR,
                    "The GPU could not finish the test: %s.", why->text);
    else
        add_finding(j, CHECK_NOT_RUN, why->status == STATUS_BUSY ? FOUND_BUSY : FOUND_CANNOT_RUN,
                    "The test could not run: %s.", why->text);
}

static const char *why_stopped(enum check_ending ending)
{
    return ending == ENDED_AT_FAILURE   ? "at the first failure"
           : ending == ENDED_AT_TIMEOUT ? "at its time limit"
                                        : "early";
}

bool judge_failed_attempt(struct judging *j, const struct load_attempt *attempt)
{
    const char *text = attempt->outcome.why.text;

    if (attempt->state == ATTEMPT_ANSWERED && attempt->outcome.why.status == STATUS_OK)
        return false;
    j->is_incomplete = true;
    if (attempt->state == ATTEMPT_ANSWERED)
        judge_error(j, attempt);
    else if (attempt->state == ATTEMPT_HUNG) /* the driver's start also waits on other GPUs */
        add_finding(j, attempt->has_opened ? CHECK_FAIL : CHECK_NOT_RUN, FOUND_HANG, "%s.", text);
    else if (attempt->state == ATTEMPT_DIED)
        add_finding(j, CHECK_NOT_RUN, FOUND_CRASH, "%s.", text);
    else if (attempt->state == ATTEMPT_NOT_STARTED)
        add_finding(j, CHECK_NOT_RUN, FOUND_CANNOT_RUN, "%s.", text);
    else if (attempt->state == ATTEMPT_CROWDED_OUT)
        add_finding(j, CHECK_NOT_RUN, FOUND_BUSY, "%s.", text);
    else
        add_finding(j, CHECK_NOT_RUN, FOUND_STOPPED, "The check ended %s.",
                    why_stopped(j->node->ending));
    return true;
}
