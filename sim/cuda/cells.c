#include "cuda/cells.h"

enum {
    ALIASED_PAIRS = 4 /* they stand for all the others */
};

struct memory_cell *cells_find(struct cells *cells, uint64_t offset)
{
    for (size_t i = 0; i < cells->count; i++) {
        if (cells->list[i].offset == offset)
            return &cells->list[i];
    }
    return NULL;
}

static void add_cell(struct cells *cells, uint64_t offset)
{
    if (cells_find(cells, offset) != NULL)
        return;
    size_t at = cells->count++;
    for (; at > 0 && cells->list[at - 1].offset > offset; at--)
        cells->list[at] = cells->list[at - 1];
    cells->list[at] = (struct memory_cell){.offset = offset};
}

void cells_init(struct cells *cells, const struct defects *defects, uint64_t l2_bytes)
{
    *cells = (struct cells){.defects = defects, .l2_bytes = l2_bytes};
    if (defects->stuck.mask != 0)
        add_cell(cells, defects->stuck.offset);
    if (defects->coupled.mask != 0) {
        add_cell(cells, defects->coupled.offset);
        add_cell(cells, defects->aggressor_offset);
    }
    for (uint64_t i = 0; defects->ignored_address_mask != 0 && i < ALIASED_PAIRS; i++) {
        add_cell(cells, 8 * i);
        add_cell(cells, 8 * i | defects->ignored_address_mask);
    }
}

static struct memory_cell *decode(struct cells *cells, struct memory_cell *cell)
{
    struct memory_cell *other =
        cells_find(cells, cell->offset & ~cells->defects->ignored_address_mask);

    return other != NULL ? other : cell;
}

static uint64_t with_bit(uint64_t word, const struct bad_bit *bit)
{
    return bit->value ? word | bit->mask : word & ~bit->mask;
}

uint64_t cell_read(struct cells *cells, struct memory_cell *cell)
{
    const struct bad_bit *stuck = &cells->defects->stuck;
    const struct memory_cell *real = decode(cells, cell);

    if (cells->traffic_bytes >= cell->cached_until)
        cell->cached = real->offset == stuck->offset ? with_bit(real->stored, stuck) : real->stored;
    cell->cached_until = cells->traffic_bytes + cells->l2_bytes;
    return cell->cached;
}

void cell_write(struct cells *cells, struct memory_cell *cell, uint64_t word)
{
    const struct bad_bit *coupled = &cells->defects->coupled;
    struct memory_cell *real = decode(cells, cell);
    uint64_t changing =
        cells->defects->aggressor_falls ? real->stored & ~word : word & ~real->stored;

    real->stored = cell->cached = word;
    cell->cached_until = cells->traffic_bytes + cells->l2_bytes;
    if (real->offset == cells->defects->aggressor_offset && (changing & coupled->mask) != 0) {
        struct memory_cell *victim = cells_find(cells, coupled->offset);
        victim->stored = with_bit(victim->stored, coupled);
    }
}
