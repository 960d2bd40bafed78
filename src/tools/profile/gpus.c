#include "tools/profile/gpus.h"

#include "sources/nvidia/abi/cuda.h"
#include "sources/nvidia/nvml/process_list.h"
#include "tools/profile/exact_metrics.h"
#include "tools/profile/gpm_recorder.h"
#include "tools/profile/kinship.h"

#include <string.h>
#include <unistd.h>

enum {
    MOST_OTHERS = 64 /* on one GPU */
};

struct profiled_gpu {
    struct recorded_gpu recorded;
    struct traced_gpu traced;
    struct gpm_recorder *gpm;
    bool is_chosen, is_in_use, has_counters;
    struct capture_process others[MOST_OTHERS];
    size_t other_count, others_stored;
};

struct profiled_gpus {
    const struct recording *recording;
    bool is_exact;
    pid_t ancestor;
    struct reason no_driver, no_counters; /* each is STATUS_OK if there is no such obstacle */
    struct profiled_gpu *all[CAPTURE_MAX_GPUS];
    size_t count, in_use;
};

static struct profiled_gpu *add_gpu(struct profiled_gpus *gpus)
{
    struct profiled_gpu *gpu = xcalloc(1, sizeof(*gpu));

    gpu->recorded.lease.fd = -1;
    return gpus->all[gpus->count++] = gpu;
}

static void list_gpus(struct profiled_gpus *gpus, const struct gpu_choice *chosen)
{
    struct gpu_choice every = {0};
    struct reason ignored; /* such a GPU gets its kernels all the same */

    if (record_check_gpus(&every, &gpus->no_driver) != STATUS_OK)
        return;
    gpus->no_driver.status = STATUS_OK;
    for (size_t i = 0; i < every.count; i++) {
        struct profiled_gpu *gpu = add_gpu(gpus);
        if (record_identify(&gpu->recorded, every.indexes[i], &ignored) != STATUS_OK) {
            free(gpus->all[--gpus->count]);
            continue;
        }
        gpu->is_chosen = chosen->count == 0;
        for (size_t j = 0; j < chosen->count; j++)
            gpu->is_chosen |= chosen->indexes[j] == every.indexes[i];
    }
}

static bool can_sample(const char *metrics, const struct chip *chip, struct buffer *error)
{
    struct capture_header header = {0};
    struct selection selection;

    return selection_make(metrics, chip, &selection, &header, error);
}

/* False, after printing why, if the list suits none of the GPUs that could sample the default. */
static bool check_sampled_metrics(const struct recording *recording)
{
    const char *metrics = recording->options.metrics;
    struct buffer error = {0}, unused = {0};
    struct reason ignored; /* such a GPU gets a note */
    bool is_wrong = false;
    int count = 0;

    if (strcmp(metrics, KERNELS_PRESET) == 0 || CUDA(cuDeviceGetCount, (&count)) != CUDA_OK)
        return true;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        struct cupti_chip_name name = {.device = (size_t)ordinal};
        struct chip chip = {0};
        if (!CUPTI(cuptiDeviceGetChipName, &name, &ignored) || name.name == NULL)
            continue;
        TEXT_COPY(chip.name, name.name);
        if (can_sample(metrics, &chip, is_wrong ? &unused : &error)) {
            is_wrong = false;
            break;
        }
        is_wrong = is_wrong || can_sample(KERNELS_PRESET, &chip, &unused);
        if (!is_wrong)
            buffer_clear(&error);
    }
    if (is_wrong)
        record_say_lines(recording, error.data);
    buffer_free(&error);
    buffer_free(&unused);
    return !is_wrong;
}

/* A mistake in the flags is better told now than after the command has run. */
static bool check_flags(const struct profiled_gpus *gpus, struct gpu_choice *chosen,
                        struct reason *why)
{
    if (gpus->no_driver.status == STATUS_OK && record_check_gpus(chosen, why) != STATUS_OK)
        return false;
    if (gpus->no_counters.status != STATUS_OK)
        return true;
    reason_set(why, STATUS_ERROR, "--metrics cannot be sampled, so the command was not started");
    if (!gpus->is_exact)
        return check_sampled_metrics(gpus->recording);
    return exact_metrics_resolve(gpus->recording->options.metrics, 0, NULL, NULL, why) !=
               STATUS_UNSUPPORTED ||
           why->layer != LAYER_ENGINE;
}

struct profiled_gpus *gpus_open(const struct recording *recording, bool is_exact,
                                struct reason *why)
{
    struct profiled_gpus *gpus = xcalloc(1, sizeof(*gpus));
    struct gpu_choice chosen;

    *gpus =
        (struct profiled_gpus){.recording = recording, .is_exact = is_exact, .ancestor = getppid()};
    record_parse_gpus(recording->options.gpus ? recording->options.gpus : "all", &chosen);
    list_gpus(gpus, &chosen);
    gpus->no_counters.status = sampler_start(&gpus->no_counters);
    if (check_flags(gpus, &chosen, why))
        return gpus;
    gpus_close(gpus);
    return NULL;
}

static enum status start_counters(const struct profiled_gpus *gpus, struct recorded_gpu *gpu,
                                  struct reason *why)
{
    if (gpus->no_counters.status != STATUS_OK) {
        *why = gpus->no_counters;
        return why->status;
    }
    if (record_take_counters(gpus->recording, gpu, why) == STATUS_OK &&
        recorder_begin(&gpu->recorder, &gpus->recording->target, &gpu->header, why) == STATUS_OK)
        return STATUS_OK;
    record_release(gpu);
    gpu->header.omitted[0] = '\0';
    return why->status;
}

static void add_without_samples(const struct profiled_gpus *gpus, struct capture_header *header)
{
    TEXT_COPY(header->source, SAMPLES_NONE);
    header->period_ns = SECOND / gpus->recording->options.rate_hz;
    header->metric_count = 0;
    capture_add_gpu(gpus->recording->target.writer, header);
}

static const char *advice(const struct reason *why)
{
    if (why->status == STATUS_BUSY)
        return " Another profiler has them.";
    if (why->status == STATUS_NO_PERMISSION || why->status == STATUS_NO_LIBRARY)
        return " `warpgauge doctor --profiling-source pm` says how to get them.";
    return "";
}

static void start_sampling(const struct profiled_gpus *gpus, struct profiled_gpu *gpu)
{
    const struct recording_target *target = &gpus->recording->target;
    struct recorded_gpu *recorded = &gpu->recorded;
    struct reason why, no_gpm;

    gpu->has_counters = start_counters(gpus, recorded, &why) == STATUS_OK;
    if (gpu->has_counters)
        return;
    gpu->gpm = gpm_recorder_start(recorded->recorder.gpu, target, &recorded->header, &no_gpm);
    if (gpu->gpm == NULL)
        add_without_samples(gpus, &recorded->header);
    profile_note(target, NOTE_COUNTERS, gpu->traced.position,
                 "The counters of GPU %d cannot be sampled: %s.%s %s%s.",
                 (int)recorded->header.gpu_index, why.text, advice(&why),
                 gpu->gpm ? "There are only GPM's means, over 0.2 s each"
                          : "There are no means either: ",
                 gpu->gpm ? "" : no_gpm.text);
}

static void prepare_exact(const struct profiled_gpus *gpus, struct profiled_gpu *gpu)
{
    const struct recording *recording = gpus->recording;
    struct reason why = gpus->no_counters;
    int ordinal, position = gpu->traced.position;

    record_borrow_counters(recording, &gpu->recorded);
    if (why.status == STATUS_OK &&
        cuda_find_device(gpu->recorded.header.gpu_uuid, &ordinal, &why) == STATUS_OK &&
        exact_metrics_resolve(recording->options.metrics, ordinal, recording->target.writer,
                              &gpu->traced.exact, &why) == STATUS_OK)
        profile_note(&recording->target, NOTE_EXACT, position,
                     "--exact slows the program, so this run has no samples and no kernel times.");
    else
        profile_note(&recording->target, NOTE_EXACT, position, "GPU %d cannot be measured: %s.%s",
                     (int)gpu->recorded.header.gpu_index, why.text, advice(&why));
}

static void store_others(const struct profiled_gpus *gpus, struct profiled_gpu *gpu)
{
    for (; gpu->is_in_use && gpu->others_stored < gpu->other_count; gpu->others_stored++) {
        gpu->others[gpu->others_stored].gpu = gpu->traced.position;
        capture_add_process(gpus->recording->target.writer, &gpu->others[gpu->others_stored]);
    }
}

static void use(struct profiled_gpus *gpus, struct profiled_gpu *gpu)
{
    struct capture_header *header = &gpu->recorded.header;

    if (gpu->is_in_use)
        return;
    gpu->is_in_use = true;
    gpu->traced.position = (int)gpus->in_use++;
    record_read_peaks(header);
    if (gpu->is_chosen && !gpus->is_exact)
        start_sampling(gpus, gpu);
    else
        add_without_samples(gpus, header);
    if (gpu->is_chosen && gpus->is_exact)
        prepare_exact(gpus, gpu);
    if (!gpu->is_chosen)
        profile_note(&gpus->recording->target, NOTE_COUNTERS, gpu->traced.position,
                     "%s has no samples: %s.", header->gpu_uuid,
                     header->gpu_index < 0 ? "NVML does not list it" : "--gpu does not name it");
    store_others(gpus, gpu);
}

static struct profiled_gpu *find(const struct profiled_gpus *gpus, const char *uuid)
{
    for (size_t i = 0; i < gpus->count; i++) {
        if (strcmp(gpus->all[i]->recorded.header.gpu_uuid, uuid) == 0)
            return gpus->all[i];
    }
    return NULL;
}

const struct traced_gpu *gpus_use(void *context, const char *uuid)
{
    struct profiled_gpus *gpus = context;
    struct profiled_gpu *gpu = find(gpus, uuid);

    if (gpu == NULL && gpus->count == CAPTURE_MAX_GPUS)
        return NULL;
    if (gpu == NULL) {
        gpu = add_gpu(gpus);
        gpu->recorded.header.gpu_index = CAPTURE_NO_GPU;
        TEXT_COPY(gpu->recorded.header.gpu_uuid, uuid);
    }
    use(gpus, gpu);
    return &gpu->traced;
}

/* The one GPU that CUDA shows, or that the machine has; or NULL. */
static struct profiled_gpu *only_gpu(const struct profiled_gpus *gpus)
{
    char uuid[CUDA_UUID_TEXT_SIZE];
    struct reason why;
    int count = 0;

    if (CUDA(cuDeviceGetCount, (&count)) != CUDA_OK)
        return gpus->count == 1 ? gpus->all[0] : NULL;
    return count == 1 && cuda_device_uuid(0, uuid, &why) == STATUS_OK ? find(gpus, uuid) : NULL;
}

void gpus_begin(struct profiled_gpus *gpus)
{
    const struct profiled_gpu *only = only_gpu(gpus);

    if (gpus->no_driver.status != STATUS_OK)
        profile_note(&gpus->recording->target, NOTE_COUNTERS, CAPTURE_NO_GPU,
                     "No GPU can be sampled: %s. `warpgauge doctor` says more.",
                     gpus->no_driver.text);
    gpus_look_at_processes(gpus, false);
    for (size_t i = 0; i < gpus->count; i++) {
        if (gpus->recording->options.gpus != NULL ? gpus->all[i]->is_chosen : gpus->all[i] == only)
            use(gpus, gpus->all[i]);
    }
}

static void note_other(const struct profiled_gpus *gpus, struct profiled_gpu *gpu,
                       const struct gpu_process *process)
{
    for (size_t i = 0; i < gpu->other_count; i++) {
        if (gpu->others[i].pid == process->pid)
            return;
    }
    if (gpu->other_count == MOST_OTHERS)
        return;
    struct capture_process *other = &gpu->others[gpu->other_count++];
    *other =
        (struct capture_process){.pid = process->pid,
                                 .rank = -1,
                                 .seen_ns = clock_now_ns() - gpus->recording->target.origin_ns};
    TEXT_COPY(other->name, process->name);
    store_others(gpus, gpu);
}

void gpus_look_at_processes(struct profiled_gpus *gpus, bool command_has_cuda)
{
    for (size_t i = 0; i < gpus->count; i++) {
        struct profiled_gpu *gpu = gpus->all[i];
        struct process_list list = {0};
        struct reason ignored;
        if (gpu->recorded.recorder.gpu != NULL)
            process_list_read(gpu->recorded.recorder.gpu, false, &list, &ignored);
        for (const struct gpu_process *process = list.items; process < list.items + list.count;
             process++) {
            enum kinship kinship = process_kinship(process->pid, gpus->ancestor);
            if (kinship == KIN_DESCENDANT && process->pid != (uint32_t)getpid())
                use(gpus, gpu);
            /* In a container the driver may give the host's ids, even for the command's own. */
            else if (kinship == KIN_STRANGER || (kinship == KIN_UNKNOWN && !command_has_cuda))
                note_other(gpus, gpu, process);
        }
    }
}

size_t gpus_in_use(const struct profiled_gpus *gpus)
{
    return gpus->in_use;
}

static void stop_counters(const struct profiled_gpus *gpus, const char *note)
{
    for (size_t i = 0; i < gpus->count; i++) {
        if (gpus->all[i]->has_counters)
            recorder_halt(&gpus->all[i]->recorded.recorder);
    }
    for (size_t i = 0; i < gpus->count; i++) {
        struct profiled_gpu *gpu = gpus->all[i];
        struct reason ignored; /* the writer remembers it */
        if (!gpu->has_counters)
            continue;
        recorder_finish(&gpu->recorded.recorder, &ignored);
        sampler_device_close(&gpu->recorded.recorder.device);
        gpu->has_counters = false;
        if (note != NULL)
            profile_note(&gpus->recording->target, NOTE_COUNTERS, gpu->traced.position, "%s", note);
    }
}

/* The engine's loan goes on, so that it does not take the counters from the program. */
void gpus_free_counters(void *context)
{
    struct profiled_gpus *gpus = context;

    reason_set(&gpus->no_counters, STATUS_PAUSED, "the program wants them for itself");
    stop_counters(gpus, "The program wants the counters for itself, so sampling gave way and there "
                        "are no samples from then on.");
}

void gpus_close(struct profiled_gpus *gpus)
{
    stop_counters(gpus, NULL);
    for (size_t i = 0; i < gpus->count; i++) {
        gpm_recorder_stop(gpus->all[i]->gpm);
        record_release(&gpus->all[i]->recorded);
        buffer_free(&gpus->all[i]->traced.exact.text);
        free(gpus->all[i]);
    }
    free(gpus);
}
