/*
 * Workers' replies, from their socket to the metrics page. The input is a list of changes to honest
 * replies, each: how many replies to let pass first, a member, an item, and the member's new bytes.
 */
#include "rig_publisher.h"
#include "store/internal.h"

#define PLACE(path) offsetof(struct reply, path), sizeof(((struct reply *)NULL)->path)
#define ONE(path)         \
    {                     \
        PLACE(path), 0, 1 \
    }
#define EACH(array, path)                                               \
    {                                                                   \
        PLACE(array[0] path), sizeof(((struct reply *)NULL)->array[0]), \
            ARRAY_LEN(((struct reply *)NULL)->array)                    \
    }

enum {
    TURNS = 16,
    MOST_BYTES = 8, /* of one change; the rest of a longer member repeats the last */
};

static const struct member {
    size_t offset, size, stride, count;
} members[] = {
    ONE(kind),
    ONE(lane),
    ONE(serial),
    ONE(why.status),
    ONE(why.layer),
    ONE(why.code),
    ONE(why.text),
    ONE(gpu_count),
    ONE(library),
    ONE(gpu.uuid),
    ONE(gpu.name),
    ONE(gpu.bus_id),
    ONE(gpu.index),
    ONE(gpu.architecture),
    EACH(measurements, .totals.of[0]),
    ONE(gpu.instance.id),
    ONE(gpu.instance.uuid),
    ONE(gpu.instance.profile),
    ONE(layout.known),
    ONE(layout.mig_on),
    ONE(layout.capacity),
    ONE(layout.count),
    EACH(layout.instances, .id),
    EACH(layout.instances, .uuid),
    EACH(layout.instances, .profile),
    ONE(chip),
    ONE(set_count),
    ONE(overflow),
    ONE(dropped),
    ONE(evidence.present),
    ONE(evidence.flat),
    ONE(evidence.activity),
    ONE(evidence.link_bytes_per_s),
    ONE(xid_count),
    EACH(xids, ),
    ONE(processes.total),
    ONE(processes.count),
    EACH(processes.items, .memory_bytes),
    EACH(processes.items, .pid),
    EACH(processes.items, .instance_id),
    EACH(processes.items, .name),
    EACH(processes.items, .utilization),
    EACH(processes.items, .job),
    EACH(processes.items, .pod_uid),
    ONE(count),
    EACH(measurements, .field_id),
    EACH(measurements, .why.status),
    EACH(measurements, .why.layer),
    EACH(measurements, .why.text),
    EACH(measurements, .value.integer),
    EACH(measurements, .value.real),
    EACH(measurements, .value.text),
    EACH(measurements, .seconds),
    ONE(why.cause),
    EACH(processes.items, .container_id),
    EACH(measurements, .why.cause),
};

static struct {
    const uint8_t *at, *end;
    unsigned passed;
} input;

static uint8_t take(void)
{
    return input.at < input.end ? *input.at++ : 0;
}

/* An item past the array's end means every item. */
static void change(struct reply *reply, const struct member *member, size_t item)
{
    uint8_t bytes[sizeof(reply->why.text)];

    for (size_t i = 0; i < member->size; i++)
        bytes[i] = i < MOST_BYTES ? take() : bytes[i - 1];
    for (size_t i = 0; i < member->count; i++) {
        if (i == item || item >= member->count)
            memcpy((char *)reply + member->offset + i * member->stride, bytes, member->size);
    }
}

/* A member past the table's end cuts the reply short, or withholds it. */
static size_t tamper(struct reply *reply)
{
    while (input.at < input.end && input.passed >= *input.at % 32) {
        input.passed = 0;
        take();
        size_t member = take() % (ARRAY_LEN(members) + 1), item = take();
        if (member == ARRAY_LEN(members))
            return item * 8;
        change(reply, &members[member], item);
    }
    input.passed++;
    return reply->count <= REPLY_MAX_MEASUREMENTS ? reply_size(reply) : sizeof(*reply);
}

static void check_store(const struct store *store)
{
    for (size_t i = 0; i < store->cell_count; i++) {
        const struct cell *cell = store->cells[i];
        const struct reading *reading = &cell->latest;
        REQUIRE(isfinite(cell->totals.sum) && isfinite(cell->totals.seconds));
        if (reading->status == STATUS_OK)
            REQUIRE(isfinite(reading_number(cell->field, reading)));
        else
            REQUIRE(reading->why != NULL && reading->why->status == reading->status);
    }
}

static void check_gpu(const struct gpu *gpu)
{
    check_store(gpu->monitor.store);
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        const struct reason *failure = gpu->monitor.lanes[source].failure;
        REQUIRE(failure == NULL || failure->status != STATUS_OK);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct rig rig = {.tamper = tamper};

    input.at = data;
    input.end = data + size;
    input.passed = 0;
    rig_start(&rig, NULL);
    struct publisher *publisher = open_publisher(&rig);
    for (int turn = 1; turn <= TURNS; turn++) {
        rig_turn(&rig, turn < TURNS / 2 ? MS : 400 * MS);
        FOR_EACH_GPU(gpu, rig.engine)
            FOR_EACH_PART(part, gpu)
                check_gpu(part);
        if (turn % (TURNS / 2) == 0)
            check_outputs(publisher);
    }
    /* The rig is honest enough for every source to be believed. */
    REQUIRE(size > 0 || (gpu_source_is_up(engine_gpu(rig.engine, 0), SOURCE_GPM) &&
                         gpu_source_is_up(engine_gpu(rig.engine, 1), SOURCE_PM) &&
                         engine_gpu(rig.engine, 2)->instance_count == 2));
    publisher_free(publisher);
    rig_stop(&rig);
    return 0;
}
