/* Which of a GPU's incidents its parts have. */
#include "services/health/service.h"
#include "still_engine.h"

enum {
    XID_CONTAINED = 94,
    XID_UNCONTAINED = 95,
};

static void raise_xid(unsigned code, unsigned instance)
{
    const struct xid xid = {.origin = XID_FROM_NVML,
                            .code = code,
                            .in_instance = true,
                            .instance = instance,
                            .at_ns = clock_now_ns(),
                            .wall_ns = clock_wall_ns()};

    OBSERVE(engine, on_xid, engine->gpus[0], &xid);
}

static void expect(const char *name, enum health_level level, size_t incidents)
{
    struct health_report report;

    health_of_entity(named(name), &report);
    assert_int_equal(report.level, level);
    assert_int_equal(report.count, incidents);
}

/* Nothing has been read here, so what has no incident is unknown. */
static void an_instance_has_its_own_and_its_gpus_but_not_its_neighbours(void **state)
{
    struct health_service *health = health_service_new(loop, engine, &(struct health_settings){0});
    const struct field *xid = field_by_id(FIELD_XID);
    struct watch *watch = watch_new(engine, &xid, 1, SECOND, NULL);

    instances_take_layout(engine->gpus[0], &split_layout);
    OBSERVE(engine, on_reply, engine->gpus[0], SOURCE_NVML, &(struct reply){0});
    raise_xid(XID_CONTAINED, 2);
    expect("0", HEALTH_WARNING, 1);
    expect("i:1", HEALTH_WARNING, 1);
    expect("c:2", HEALTH_WARNING, 1);
    expect("i:0", HEALTH_UNKNOWN, 0);
    expect("c:0", HEALTH_UNKNOWN, 0);
    assert_int_equal(watch_read(watch, named("i:1"), xid).value.integer, XID_CONTAINED);
    assert_int_equal(watch_read(watch, named("i:0"), xid).value.integer, 0);
    raise_xid(XID_UNCONTAINED, 2);
    expect("i:1", HEALTH_FAILED, 2);
    expect("i:0", HEALTH_FAILED, 1);
    health_service_free(health);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_instance_has_its_own_and_its_gpus_but_not_its_neighbours,
                                        start_engine, stop_engine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
