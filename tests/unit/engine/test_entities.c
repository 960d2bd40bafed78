#include "still_engine.h"

enum {
    NAME = 50,
    UUID = 54,
    LINK_REPLAYS = 1527,
};

static void expect_tree(const char *expected)
{
    struct buffer all = {0};
    char name[ENTITY_TEXT_SIZE];

    FOR_EACH_ENTITY_OF(entity, engine) {
        buffer_printf(&all, " %s=%u", entity_ref_format(entity->ref, name), entity->number);
        assert_ptr_equal(named(name), entity);
    }
    assert_string_equal(all.data + 1, expected);
    buffer_free(&all);
}

static struct watch *watch_one(struct entity_ref ref, const struct field *field)
{
    return watch_new_of_entities(engine, &field, 1, SECOND, &ref, 1, false);
}

static void put(const char *name, unsigned field_id, struct value value)
{
    struct cell *cell = store_find(named(name)->gpu->monitor.store, field_id);

    assert_non_null(cell);
    store_put(cell, &value, clock_now_ns());
}

static struct reading read_id(const struct watch *watch, const char *name, unsigned field_id)
{
    return watch_read(watch, named(name), field_by_id(field_id));
}

static void expect_integer(struct reading reading, int64_t value)
{
    assert_int_equal(reading.status, STATUS_OK);
    assert_int_equal(reading.value.integer, value);
}

/* As the answer to a request that is under way. */
static void answer(struct gpu *gpu, unsigned field_id, int64_t value)
{
    struct lane *lane = &gpu->monitor.lanes[SOURCE_NVML];
    struct reply reply = {.kind = REPLY_PART, .serial = lane->serial, .count = 1};

    reply.measurements[0] = (struct measurement){
        (uint16_t)field_id, {.status = STATUS_OK}, {.integer = value, .real = (double)value}};
    lane->phase = LANE_COLLECTING;
    gpu_take_reply(gpu, SOURCE_NVML, &reply);
}

static void instances_come_and_go_under_dcgms_ids(void **state)
{
    struct layout fewer = split_layout;

    instances_take_layout(engine->gpus[1], &split_layout);
    expect_tree("gpu:0=0 gpu:1=1 instance:7=9 compute_instance:7=0 instance:8=2 "
                "compute_instance:8=0 compute_instance:9=2");
    assert_ptr_equal(named("c:9")->parent, named("i:8"));
    assert_ptr_equal(named("i:8")->parent, named("1"));
    fewer.compute_instances.items[1] = fewer.compute_instances.items[2];
    fewer.compute_instances.count = 2;
    instances_take_layout(engine->gpus[1], &fewer);
    expect_tree("gpu:0=0 gpu:1=1 instance:7=9 compute_instance:7=0 instance:8=2 "
                "compute_instance:8=0");
    instances_take_layout(engine->gpus[1], &(struct layout){.known = true});
    expect_tree("gpu:0=0 gpu:1=1");
}

static void a_watch_covers_what_it_names_once_that_exists(void **state)
{
    const struct field *power = field_by_id(FIELD_POWER);
    struct watch *watch = watch_one((struct entity_ref){ENTITY_COMPUTE_INSTANCE, 9}, power);

    assert_null(watch_view(watch, engine->gpus[1]));
    instances_take_layout(engine->gpus[1], &split_layout);
    assert_null(watch_view(watch, engine->gpus[0]));
    assert_null(watch_view(watch, named("i:7")->gpu));
    assert_true(watch_selects(watch, named("c:9")));
    assert_false(watch_selects(watch, named("i:8")));
    answer(engine->gpus[1], FIELD_POWER, 300);
    assert_int_equal(watch_read(watch, named("c:9"), power).status, STATUS_UNSUPPORTED);
    assert_ptr_equal(entity_owner(named("c:9"), power), named("1"));
    expect_integer(watch_read(watch, named("1"), power), 300);
}

static void a_compute_instance_has_only_values_that_are_its_own(void **state)
{
    const struct field *fields[] = {field_by_id(FIELD_SM), field_by_id(NAME), field_by_id(UUID)};
    struct entity_ref all = {ENTITY_COMPUTE_INSTANCE, ENTITY_EVERY};
    struct watch *watch = watch_new_of_entities(engine, fields, 3, SECOND, &all, 1, false);

    instances_take_layout(engine->gpus[0], &split_layout);
    put("i:0", FIELD_SM, (struct value){.real = 0.5});
    put("i:1", FIELD_SM, (struct value){.real = 0.25});
    put("i:1", NAME, (struct value){.text = "H100 MIG 1c.3g.40gb"});
    put("i:1", UUID, (struct value){.text = "MIG-b"});
    assert_int_equal(read_id(watch, "c:0", FIELD_SM).status, STATUS_OK);
    assert_float_equal(read_id(watch, "c:0", FIELD_SM).value.real, 0.5, 0);
    assert_float_equal(read_id(watch, "i:1", FIELD_SM).value.real, 0.25, 0);
    assert_int_equal(read_id(watch, "c:1", FIELD_SM).status, STATUS_UNSUPPORTED);
    struct reading name = read_id(watch, "c:2", NAME), uuid = read_id(watch, "c:2", UUID);
    assert_string_equal(name.value.text, "H100 MIG 2c.3g.40gb");
    assert_string_equal(uuid.value.text, "MIG-c");
    assert_ptr_equal(entity_owner(named("c:2"), field_by_id(FIELD_MEMORY_USED)), named("i:1"));
}

static void a_link_is_an_entity_from_when_it_is_first_up(void **state)
{
    const struct field *replays = field_by_id(LINK_REPLAYS), *up = field_by_id(FIELD_LINKS_UP);
    struct watch *of_link = watch_one(entity_ref_of_link(1, 3), replays);
    struct watch *of_gpu = watch_one((struct entity_ref){ENTITY_GPU, 1}, up);

    answer(engine->gpus[1], FIELD_LINKS_UP, 1 << 3);
    watch_refresh(of_gpu);
    answer(engine->gpus[1], FIELD_LINKS_UP, 1 << 5);
    expect_tree("gpu:0=0 gpu:1=1 gpu_link:1:3=3 gpu_link:1:5=5");
    expect_integer(watch_read(of_gpu, named("gpu_link:1:3"), up), 0);
    expect_integer(watch_read(of_gpu, named("gpu_link:1:5"), up), 1);
    answer(engine->gpus[1], LINK_REPLAYS, 100);
    answer(engine->gpus[1], field_of_link(replays, 3)->id, 7);
    expect_integer(watch_read(of_link, named("gpu_link:1:3"), replays), 7);
    assert_int_equal(watch_read(of_link, named("gpu_link:1:5"), replays).status, STATUS_PENDING);
}

static void list_fans(struct entity *parent)
{
    entity_add(parent, (struct entity){.ref = {ENTITY_LINK, 40 + parent->ref.id}, .number = 2});
}

static size_t fan_inputs(struct entity_ref ref, const struct field *field,
                         const struct field *out[ENTITY_MAX_INPUTS])
{
    out[0] = field_by_id(FIELD_TEMPERATURE);
    return 1;
}

static struct reading read_fan(const struct entity *entity, const struct view *view,
                               const struct field *field)
{
    struct reading reading = view_read(view, field_by_id(FIELD_TEMPERATURE));

    reading.value.integer *= entity->number;
    return reading;
}

/* The links' row is given a source that has nothing in common with theirs. */
static void a_kind_takes_only_a_row_and_a_source(void **state)
{
    static const struct entity_source sources[ENTITY_KIND_COUNT] = {
        [ENTITY_LINK] = {.list = list_fans, .read = read_fan, .inputs = fan_inputs}};
    static const struct field speed = {
        .id = 8999, .name = "speed", .kind = KIND_DERIVED, .entity = ENTITY_LINK};

    for (enum entity_kind kind = ENTITY_GPU + 1; kind < ENTITY_KIND_COUNT; kind++)
        assert_non_null(entity_sources[kind].list);
    engine->entity_sources = sources;
    struct watch *watch = watch_one((struct entity_ref){ENTITY_LINK, 41}, &speed);
    FOR_EACH_GPU(gpu, engine)
        entities_renew(gpu);
    expect_tree("gpu:0=0 link:40=2 gpu:1=1 link:41=2");
    assert_null(watch_view(watch, engine->gpus[0]));
    answer(engine->gpus[1], FIELD_TEMPERATURE, 60);
    expect_integer(watch_read(watch, named("l:41"), &speed), 120);
}

static void a_field_takes_only_a_row(void **state)
{
    static const struct field row = {.id = 8998,
                                     .name = "new",
                                     .kind = KIND_DEVICE,
                                     .nvml = {CALL_VALUE, 0, 200},
                                     .limit = 10,
                                     .entity = ENTITY_GPU_INSTANCE};
    struct watch *watch = watch_one((struct entity_ref){ENTITY_GPU_INSTANCE, 1}, &row);

    instances_take_layout(engine->gpus[0], &split_layout);
    answer(named("i:1")->gpu, row.id, 10);
    expect_integer(watch_read(watch, named("i:1"), &row), 10);
    answer(named("i:1")->gpu, row.id, 11);
    assert_int_equal(watch_read(watch, named("i:1"), &row).status, STATUS_IMPLAUSIBLE);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, start_engine, stop_engine)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(instances_come_and_go_under_dcgms_ids),
        TEST(a_watch_covers_what_it_names_once_that_exists),
        TEST(a_compute_instance_has_only_values_that_are_its_own),
        TEST(a_link_is_an_entity_from_when_it_is_first_up),
        TEST(a_kind_takes_only_a_row_and_a_source),
        TEST(a_field_takes_only_a_row),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
