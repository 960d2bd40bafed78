/* Which GPUs a request means. */
#include "check/internal.h"
#include "outputs/status/card_names.h"

#include <string.h>
#include <strings.h>

static bool fail_for_name(struct checking *check, const char *name)
{
    return check_end(check, ENDED_BAD_REQUEST,
                     arena_printf(&check->arena,
                                  "there is no GPU \"%.100s\"; give a number, a UUID or a bus id",
                                  name));
}

static struct gpu_evidence *gpu_named(const struct checking *check, const char *name)
{
    FOR_EACH(gpu, check->node.gpus) {
        if (card_is_named(&gpu->card, name))
            return gpu;
    }
    return NULL;
}

static bool begins_with(const char *uuid, const char *start)
{
    return strlen(start) > strlen("GPU-") && strncasecmp(uuid, start, strlen(start)) == 0;
}

static bool has_instance(const struct doc_gpu *listed, const char *name)
{
    FOR_EACH(instance, listed->instances) {
        FOR_EACH(part, instance->compute_instances) {
            if (begins_with(part->uuid, name))
                return true;
        }
        if (begins_with(instance->uuid, name))
            return true;
    }
    return false;
}

/* As for CUDA, a number counts only the GPUs that this process may open, and a UUID may be cut. */
static struct gpu_evidence *visible_gpu(const struct checking *check,
                                        const struct doc_status *status, const char *name)
{
    int64_t wanted = -1, number = 0;

    if (!parse_integer(name, 0, INT32_MAX, &wanted))
        wanted = -1;
    FOR_EACH(gpu, check->node.gpus) {
        const struct doc_gpu *listed =
            gpu->card.gpu.known ? doc_find_gpu(status, (unsigned)gpu->card.gpu.value) : NULL;
        if (begins_with(gpu->card.uuid, name) || (listed != NULL && has_instance(listed, name)) ||
            (listed != NULL && !gpu->is_withheld && number++ == wanted))
            return gpu;
    }
    return NULL;
}

/* Slurm counts along the bus. CUDA puts its fastest model first, unless it is told not to. */
static bool numbers_are_in_doubt(const struct checking *check)
{
    const char *model = NULL;
    bool is_mixed = false, leaves_out = false;

    FOR_EACH(gpu, check->node.gpus) {
        if (!gpu->card.gpu.known || gpu->is_withheld)
            continue;
        is_mixed |= model != NULL && strcmp(model, gpu->card.name) != 0;
        leaves_out |= !gpu->is_chosen;
        model = gpu->card.name;
    }
    return is_mixed && leaves_out && !check->request->counts_by_bus;
}

/* The numbers shift when a GPU goes missing, so one of them may have meant that GPU. */
static bool choose_missing(struct checking *check)
{
    bool has_any = false;

    FOR_EACH(gpu, check->node.gpus) {
        if (gpu->is_withheld) /* then they count only our own GPUs */
            return false;
    }
    FOR_EACH(gpu, check->node.gpus) {
        gpu->is_chosen |= !gpu->card.gpu.known;
        has_any |= !gpu->card.gpu.known;
    }
    return has_any;
}

/* CUDA drops an entry that it cannot find, and the rest. A check must not pass over a GPU so. */
static bool choose_visible(struct checking *check, const struct doc_status *status)
{
    char *rest = (char *)arena_printf(&check->arena, "%s", check->request->visible);
    size_t left_out = 0;
    bool has_numbers = false;

    for (char *name; (name = strsep(&rest, ",")) != NULL;) {
        name += strspn(name, " ");
        name[strcspn(name, " ")] = '\0';
        struct gpu_evidence *gpu = visible_gpu(check, status, name);
        bool is_number = parse_integer(name, 0, INT32_MAX, &(int64_t){0});
        bool may_be_missing = is_number && choose_missing(check);
        has_numbers |= is_number;
        if (gpu != NULL)
            gpu->is_chosen = true;
        else if (name[0] != '\0' && !may_be_missing)
            return check_end(
                check, ENDED_NO_GPUS,
                arena_printf(&check->arena,
                             "CUDA_VISIBLE_DEVICES names \"%.100s\", and there is no such GPU",
                             name));
    }
    if (has_numbers && numbers_are_in_doubt(check))
        return check_end(check, ENDED_BAD_REQUEST,
                         "the GPUs are of different models, so CUDA and nvidia-smi may read the "
                         "numbers in CUDA_VISIBLE_DEVICES differently; set "
                         "CUDA_DEVICE_ORDER=PCI_BUS_ID, use UUIDs, or give --gpu");
    FOR_EACH(gpu, check->node.gpus)
        left_out += !gpu->is_chosen;
    if (left_out == check->node.gpus.count)
        return check_end(check, ENDED_NO_GPUS, "CUDA_VISIBLE_DEVICES is set, and names no GPU");
    if (left_out > 0)
        *ARRAY_ADD(&check->report->arena, &check->report->notes) = arena_printf(
            &check->report->arena, "CUDA_VISIBLE_DEVICES leaves out %zu of the %zu GPUs.", left_out,
            check->node.gpus.count);
    return true;
}

bool choose_gpus(struct checking *check, const struct doc_status *status)
{
    const struct check_request *request = check->request;

    FOR_EACH(exemption, request->exemptions) {
        if (exemption->gpu != NULL && gpu_named(check, exemption->gpu) == NULL)
            return fail_for_name(check, exemption->gpu);
        FOR_EACH(gpu, check->node.gpus) {
            if (exemption->gpu == NULL || card_is_named(&gpu->card, exemption->gpu))
                *ARRAY_ADD(&check->arena, &gpu->exempt_causes) = exemption->cause;
        }
    }
    if (request->gpus.count == 0 && request->visible != NULL)
        return choose_visible(check, status);
    FOR_EACH(name, request->gpus) {
        if (gpu_named(check, name->text) == NULL)
            return fail_for_name(check, name->text);
    }
    FOR_EACH(gpu, check->node.gpus)
        gpu->is_chosen = card_is_among(&gpu->card, &request->gpus);
    return true;
}
