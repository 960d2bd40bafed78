#include "analysis/kernels/overlap.h"

enum {
    MOST_RUNNING = 256 /* a GPU runs at most 128 kernels at once */
};

/* SMs cannot be active for longer than kernels run. This allows for the clocks' disagreement. */
#define SM_MARGIN 0.15

struct overlap_reader {
    const struct run_input *input;
    bool with_launches, has_next;
    struct run_launch next, running[MOST_RUNNING];
    size_t running_count;
    int64_t crowded_until_ns, covered_until_ns;
    size_t *places; /* for each operation, 1 + its place in `result.shares`, or 0 */
    struct sample_overlap result;
};

struct overlap_reader *overlap_new(const struct run_input *input, bool with_launches)
{
    struct overlap_reader *reader = xcalloc(1, sizeof(*reader));

    reader->input = input;
    reader->with_launches = with_launches;
    reader->places = xcalloc(input->operation_count + 1, sizeof(*reader->places));
    reader->result.shares = xcalloc(input->operation_count + 1, sizeof(*reader->result.shares));
    input->restart(input->context);
    reader->has_next = with_launches && input->next_launch(input->context, &reader->next);
    return reader;
}

void overlap_free(struct overlap_reader *reader)
{
    free(reader->places);
    free(reader->result.shares);
    free(reader);
}

/* Launches come here in order of start. One that outlasts the sample is kept for the next. */
static void take(struct overlap_reader *reader, struct run_launch launch, double share_a_ns)
{
    struct sample_overlap *result = &reader->result;
    int64_t start_ns = max_i64(launch.start_ns, result->sample.start_ns);
    int64_t end_ns = min_i64(launch.end_ns, result->sample.end_ns);
    size_t *place = &reader->places[launch.operation];

    if (end_ns <= start_ns)
        return;
    if (*place == 0) {
        result->shares[result->count] = (struct launch_share){launch.operation, 0};
        *place = ++result->count;
    }
    result->shares[*place - 1].share += (double)(end_ns - start_ns) * share_a_ns;
    if (end_ns > reader->covered_until_ns) {
        result->covered +=
            (double)(end_ns - max_i64(start_ns, reader->covered_until_ns)) * share_a_ns;
        reader->covered_until_ns = end_ns;
    }
    if (launch.end_ns == end_ns)
        return;
    if (reader->running_count < MOST_RUNNING)
        reader->running[reader->running_count++] = launch;
    else
        reader->crowded_until_ns = max_i64(reader->crowded_until_ns, launch.end_ns);
}

static double foreign_share(const struct sample_overlap *overlap)
{
    double sm = overlap->sample.values[SIGNAL_SM],
           graphics = overlap->sample.values[SIGNAL_GRAPHICS];
    bool foreign =
        sm > overlap->covered + SM_MARGIN || (overlap->count == 0 && graphics > 0.5 && sm != 0);

    return foreign && !overlap->crowded ? fmin(fmax(graphics, sm), 1) - overlap->covered : 0;
}

const struct sample_overlap *overlap_next(struct overlap_reader *reader)
{
    const struct run_input *input = reader->input;
    struct sample_overlap *result = &reader->result;
    size_t running = reader->running_count;

    if (!input->next_sample(input->context, &result->sample))
        return NULL;
    if (!reader->with_launches)
        return result;

    double share_a_ns = 1 / (double)(result->sample.end_ns - result->sample.start_ns);
    while (result->count > 0)
        reader->places[result->shares[--result->count].operation] = 0;
    result->covered = 0;
    result->crowded = reader->crowded_until_ns > result->sample.start_ns;
    reader->running_count = 0;
    for (size_t i = 0; i < running; i++)
        take(reader, reader->running[i], share_a_ns);
    while (reader->has_next && reader->next.start_ns < result->sample.end_ns) {
        take(reader, reader->next, share_a_ns);
        reader->has_next = input->next_launch(input->context, &reader->next);
    }
    result->foreign = foreign_share(result);
    return result;
}
