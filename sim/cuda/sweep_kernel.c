/* sweep.ptx. It visits the defective words in order, and the others only if they could be wrong. */
#include "cuda/kernels.h"
#include "cuda/memory.h"

struct sweep_launch {
    struct allocation *memory;
    uint64_t first_index;
    struct word_pattern read, write;
    struct sweep_report *report;
    uint32_t flags;
};

static void compare(const struct sweep_launch *sweep, uint64_t word, uint64_t found)
{
    struct sweep_report *report = sweep->report;
    uint64_t bits = found ^ pattern_word(sweep->read, sweep->first_index + word);

    if (bits == 0 || report->count >= SWEEP_MOST_COUNTED)
        return;
    if (report->count < MAX_WRONG_WORDS) {
        report->list[report->count].index = sweep->first_index + word;
        report->list[report->count].found = found;
    }
    report->count++;
    report->bits |= bits;
}

static void sweep_cells(const struct sweep_launch *sweep, struct cells *cells)
{
    const struct allocation *memory = sweep->memory;
    bool descends = sweep->flags & SWEEP_DESCENDS;
    uint64_t traffic_before = cells->traffic_bytes;

    for (size_t i = 0; i < cells->count; i++) {
        struct memory_cell *cell = &cells->list[descends ? cells->count - 1 - i : i];
        uint64_t at = cell->offset - memory->offset, word = at / 8;
        if (at >= memory->bytes)
            continue;
        cells->traffic_bytes = traffic_before + (descends ? memory->bytes - at : at);
        if (memory->contents.was_copied)
            cell_write(cells, cell, contents_word(&memory->contents, word));
        if (sweep->flags & SWEEP_READS)
            compare(sweep, word,
                    cell_read(cells, cell) ^ contents_changes(&memory->contents, word));
        if (sweep->flags & SWEEP_WRITES)
            cell_write(cells, cell, pattern_word(sweep->write, sweep->first_index + word));
    }
    cells->traffic_bytes = traffic_before + memory->bytes;
}

static void read_sound_word(const struct sweep_launch *sweep, struct cells *cells, uint64_t word)
{
    const struct contents *contents = &sweep->memory->contents;

    if (cells_find(cells, sweep->memory->offset + 8 * word) == NULL)
        compare(sweep, word, contents_word(contents, word) ^ contents_changes(contents, word));
}

static void read_sound_words(const struct sweep_launch *sweep, struct cells *cells)
{
    const struct contents contents = sweep->memory->contents;
    const struct word_pattern read = sweep->read;
    uint64_t first = sweep->first_index, count = sweep->memory->bytes / 8;

    for (size_t i = 0; i < contents.change_count; i++)
        read_sound_word(sweep, cells, contents.changes[i].word);
    if (contents.kind != HOLDS_HOST_WORDS && contents.pattern.factor == read.factor &&
        contents.pattern.mask == read.mask && (read.factor == 0 || contents.first_index == first))
        return;
    for (uint64_t word = 0; word < count; word++) {
        if (contents_word(&contents, word) == pattern_word(read, first + word))
            continue;
        if (sweep->report->count >= SWEEP_MOST_COUNTED)
            return;
        if (contents_changes(&contents, word) == 0)
            read_sound_word(sweep, cells, word);
    }
}

bool run_sweep_kernel(const struct launch *launch, void *const *parameters, struct phase *work)
{
    uint64_t bytes = (uint64_t)launch->blocks * SWEEP_BLOCK_BYTES;
    struct sweep_launch sweep = {
        find_allocation(current_context, parameter_64(parameters, 0), bytes),
        parameter_64(parameters, 1),
        {parameter_64(parameters, 2), parameter_64(parameters, 3)},
        {parameter_64(parameters, 4), parameter_64(parameters, 5)},
        held_bytes(parameter_64(parameters, 6), sizeof(struct sweep_report)),
        parameter_32(parameters, 7)};
    bool reads = sweep.flags & SWEEP_READS, writes = sweep.flags & SWEEP_WRITES;

    if (sweep.memory == NULL || sweep.memory->bytes != bytes || sweep.memory->held != NULL ||
        sweep.report == NULL)
        return false;
    sweep_cells(&sweep, &current_context->cells);
    if (reads)
        read_sound_words(&sweep, &current_context->cells);
    if (writes)
        sweep.memory->contents = (struct contents){
            .kind = HOLDS_PATTERN, .pattern = sweep.write, .first_index = sweep.first_index};
    *work = work_of_sweep(current_context->gpu, (double)bytes * (reads + writes));
    return true;
}
