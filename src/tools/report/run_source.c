#include "tools/report/run_source.h"

#include "analysis/signals.h"

#include <string.h>

/* A signal is the metric whose role has its name, or else the sum of these. */
static const char *const halves[SIGNAL_COUNT][2] = {
    [SIGNAL_DRAM] = {"dram_read", "dram_write"},
    [SIGNAL_PCIE] = {"pcie_tx", "pcie_rx"},
    [SIGNAL_NVLINK] = {"nvlink_tx", "nvlink_rx"},
};

const char *signal_unit(enum signal signal)
{
    return signal == SIGNAL_PCIE || signal == SIGNAL_NVLINK ? UNIT_BYTES_PER_S
           : signal == SIGNAL_SM_CLOCK                      ? UNIT_HERTZ
                                                            : UNIT_RATIO;
}

static void restart(void *context)
{
    struct run_source *source = context;

    capture_rewind(source->reader);
    events_close(source->events);
    source->events = events_open(source->reader, source->gpu);
}

/* Damage ends a stream at the same place each time, and the summary reports it. */
static bool next_sample(void *context, struct run_sample *out)
{
    struct run_source *source = context;
    struct capture_entry entry;
    struct reason why;

    do {
        if (!capture_next(source->reader, &entry, &why))
            return false;
    } while (entry.gap != NULL);
    out->start_ns = entry.start_ns;
    out->end_ns = entry.end_ns;
    for (enum signal signal = 0; signal < SIGNAL_COPYING; signal++) {
        const int *parts = source->parts[signal];
        out->values[signal] =
            parts[0] < 0 ? NAN
                         : entry.values[parts[0]] + (parts[1] < 0 ? 0 : entry.values[parts[1]]);
    }
    out->values[SIGNAL_COPYING] = signals_copying(out->values);
    return true;
}

static bool next_launch(void *context, struct run_launch *out)
{
    struct run_source *source = context;
    struct capture_event event;
    struct reason why;

    do {
        if (!events_next(source->events, &event, &why))
            return false;
    } while (event.kind == EVENT_RANGE || source->operation_of[event.name] == 0);
    *out = (struct run_launch){event.start_ns, event.end_ns, source->operation_of[event.name] - 1u,
                               event.kind == EVENT_KERNEL ? 0 : (double)event.amount,
                               event.graph != 0};
    return true;
}

void run_source_add(struct run_source *source, const struct capture_event *event)
{
    uint16_t *operation = &source->operation_of[event->name];
    size_t *count = &source->input.operation_count;
    bool is_copy = event->kind != EVENT_KERNEL;

    if (*operation == 0 && *count < MOST_OPERATIONS) {
        source->operations[*count] =
            (struct run_operation){capture_trace(source->reader)->names[event->name].text, is_copy};
        *operation = (uint16_t)(++*count);
    } else if (*operation == 0) {
        source->operations[MOST_OPERATIONS] = (struct run_operation){"(further kernels)", false};
        source->operations[MOST_OPERATIONS + 1] = (struct run_operation){"(further copies)", true};
        *count = MOST_OPERATIONS + 2;
        *operation = MOST_OPERATIONS + 1 + is_copy;
    }
}

static bool misses_launches(const struct capture_trace *trace, int gpu)
{
    for (size_t i = 0; i < trace->note_count; i++) {
        const struct capture_note *note = &trace->notes[i];
        if (strcmp(note->topic, NOTE_KERNELS) == 0 &&
            (note->gpu == gpu || note->gpu == CAPTURE_NO_GPU))
            return true;
    }
    return false;
}

void run_source_init(struct run_source *source, struct capture_reader *reader, int gpu)
{
    const struct capture_header *header = capture_header(reader);

    *source = (struct run_source){.reader = reader, .gpu = gpu};
    source->operation_of = xcalloc(capture_trace(reader)->name_count, sizeof(uint16_t));
    source->operations = xcalloc(MOST_OPERATIONS + 2, sizeof(*source->operations));
    source->input = (struct run_input){
        .chip = header->chip,
        .sm_count = header->sm_count,
        .peak_bytes_per_s = (double)header->dram_bytes_per_s,
        .period_ns = header->period_ns,
        .has_start = header->command[0] != '\0',
        .has_exit =
            header->command[0] != '\0' && strcmp(capture_ending(reader)->cause, "command") == 0,
        .misses_launches = misses_launches(capture_trace(reader), gpu),
        .operations = source->operations,
        .context = source,
        .restart = restart,
        .next_sample = next_sample,
        .next_launch = next_launch,
    };
    for (enum signal signal = 0; signal < SIGNAL_COPYING; signal++) {
        int *parts = source->parts[signal];
        parts[0] = capture_find_role(header, signal_name(signal));
        parts[1] = -1;
        if (parts[0] < 0 && halves[signal][0] != NULL) {
            parts[1] = capture_find_role(header, halves[signal][1]);
            parts[0] = parts[1] < 0 ? -1 : capture_find_role(header, halves[signal][0]);
        }
    }
}

void run_source_free(struct run_source *source)
{
    events_close(source->events);
    free(source->operation_of);
    free(source->operations);
}
