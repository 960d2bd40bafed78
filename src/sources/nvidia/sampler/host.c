#include "sources/nvidia/sampler/host.h"

#include <stdlib.h>

enum status host_open(const struct chip *chip, struct cupti_host **out, struct reason *why)
{
    struct cupti_host_initialize init = {
        .profiler_type = chip->for_ranges ? CUPTI_FOR_RANGES : CUPTI_FOR_SAMPLING,
        .chip = chip->name,
        .availability = chip->availability,
    };

    *out = NULL;
    if (!CUPTI(cuptiProfilerHostInitialize, &init, why))
        return why->status;
    *out = init.host;
    return STATUS_OK;
}

void host_close(struct cupti_host *host)
{
    struct cupti_host_deinitialize done = {.host = host};

    if (host != NULL)
        cupti_call_cuptiProfilerHostDeinitialize(&done);
}

static bool add_metrics(struct cupti_host *host, const char *const *metrics, size_t count,
                        struct reason *why)
{
    struct cupti_add_metrics add = {.host = host, .names = metrics, .count = count};

    if (CUPTI(cuptiProfilerHostConfigAddMetrics, &add, why))
        return true;
    /* An unknown name gives the same codes as a passing fault, so it has to fail twice. */
    if (CUPTI(cuptiProfilerHostConfigAddMetrics, &add, why))
        return true;
    if (why->code == CUPTI_UNKNOWN || why->code == CUPTI_INVALID_PARAMETER) {
        why->status = STATUS_UNSUPPORTED;
        why->layer = LAYER_CHIP;
    }
    return false;
}

static bool make_config(struct program *program, struct reason *why)
{
    struct cupti_config_size size = {.host = program->host};

    if (!CUPTI(cuptiProfilerHostGetConfigImageSize, &size, why))
        return false;
    program->config_size = size.config_size;
    program->config = xcalloc(size.config_size, 1);

    struct cupti_config_image image = {
        .host = program->host, .config_size = size.config_size, .config = program->config};
    struct cupti_pass_count count = {.config_size = size.config_size, .config = program->config};
    if (!CUPTI(cuptiProfilerHostGetConfigImage, &image, why) ||
        !CUPTI(cuptiProfilerHostGetNumOfPasses, &count, why))
        return false;
    program->passes = count.passes;
    return true;
}

enum status program_compile(const struct chip *chip, const char *const *metrics, size_t count,
                            struct program *out, struct reason *why)
{
    *out = (struct program){0};
    if (host_open(chip, &out->host, why) != STATUS_OK)
        return why->status;
    if (add_metrics(out->host, metrics, count, why) && make_config(out, why))
        return STATUS_OK;
    program_free(out);
    return why->status;
}

void program_free(struct program *program)
{
    host_close(program->host);
    free(program->config);
    *program = (struct program){0};
}

enum status host_count_passes(const struct chip *chip, const char *const *metrics, size_t count,
                              size_t *passes, struct reason *why)
{
    struct program program;

    if (program_compile(chip, metrics, count, &program, why) != STATUS_OK)
        return why->status;
    *passes = program.passes;
    program_free(&program);
    return STATUS_OK;
}
