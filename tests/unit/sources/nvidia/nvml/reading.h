/* Reading fields from a fake driver. A test file supplies set_up(). */
#pragma once

#include "unit.h"

#include "sources/nvidia/nvml/device_fields.h"
#include "store/internal.h"

static struct device_reader *reader;
static struct measurement got[8];
static unsigned calls;
static struct round_terms terms = {.stop_ns = NEVER};

static int tear_down(void **state)
{
    device_reader_free(reader);
    terms = (struct round_terms){.stop_ns = NEVER};
    return 0;
}

/* The reader passes wild values on, so a test sees them as the store leaves them. */
static void judge(struct measurement *measurement)
{
    const struct field *field = field_by_id(measurement->field_id);

    if (field == NULL || measurement->why.status != STATUS_OK)
        return;
    struct store *store = store_new(0);
    const struct reason *why = store_take(store_cell(store, field), measurement, 1);
    if (why != NULL && why->status == STATUS_IMPLAUSIBLE)
        measurement->why = *why;
    store_free(store);
}

static void read_ids(const uint16_t *ids)
{
    size_t count = 0;

    for (; ids[count] != 0; count++)
        got[count] = (struct measurement){.field_id = ids[count]};
    calls = 0;
    device_reader_read(reader, got, count, &terms);
    while (count-- > 0)
        judge(&got[count]);
}

#define READ(...) read_ids((const uint16_t[]){__VA_ARGS__, 0})
#define expect_status(at, wanted) assert_int_equal(got[at].why.status, STATUS_##wanted)
#define expect_integer(at, wanted)                       \
    do {                                                 \
        expect_status(at, OK);                           \
        assert_int_equal(got[at].value.integer, wanted); \
    } while (0)

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)
