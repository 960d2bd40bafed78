/* The judge, on nodes that the simulator does not imitate. */
#include "unit.h"

#include "base/clock.h"
#include "check/judge/judge.h"

enum {
    GPUS = 4,
    POWER_CAP = 0x4,
};

static struct arena arena;
static struct check_request request;
static struct node_evidence node;
static struct gpu_evidence gpus[GPUS];
static const struct check_case of = {&request, &node, &arena};

static void set(struct gpu_evidence *gpu, enum check_reading reading, double value)
{
    gpu->first.of[reading] = gpu->latest.of[reading] = real_if(true, value);
}

static struct load_outcome *outcome(size_t gpu, enum check_test test)
{
    return &gpus[gpu].tests[test].attempt.outcome;
}

static void see_under_load(size_t gpu, enum check_test test, enum check_reading reading,
                           double value)
{
    struct observation *seen = &gpus[gpu].tests[test].seen;

    seen->highest[reading] = seen->highest_loaded[reading] = real_if(true, value);
    seen->sum[reading] = value;
    seen->samples[reading] = 1;
}

static void copy_at(size_t gpu, double bytes_per_s)
{
    struct copy_result *copies = &outcome(gpu, CHECK_PCIE)->copies;

    copies->in.bytes_per_s = copies->out.bytes_per_s = bytes_per_s;
}

/* Idle, its link has fallen to generation 1. */
static void make_sound(size_t i)
{
    static const double values[][2] = {
        {READ_UTILIZATION, 0}, {READ_MAX_WATTS, 700},    {READ_DEFAULT_WATTS, 700},
        {READ_MAX_LANES, 16},  {READ_LANES, 16},         {READ_MAX_GENERATION, 5},
        {READ_GENERATION, 1},  {READ_LINKS_UP, 0x3ffff}, {READ_MAX_CELSIUS, 87}};

    gpus[i] = (struct gpu_evidence){
        .card = {.gpu = {true, (int64_t)i}, .uuid = "GPU-a", .name = "A model"},
        .is_chosen = true,
        .is_readable = true};
    for (size_t v = 0; v < ARRAY_LEN(values); v++)
        set(&gpus[i], (enum check_reading)values[v][0], values[v][1]);
    for (enum check_test test = CHECK_MEMORY; test <= CHECK_SUSTAINED; test++)
        gpus[i].tests[test] = (struct test_evidence){
            .attempt = {ATTEMPT_ANSWERED,
                        true,
                        {.why.status = STATUS_OK,
                         .device = {.sm_count = 132, .dram_peak_bytes_per_s = 3352e9}}},
            .was_watched = true};
    outcome(i, CHECK_MEMORY)->memory = (struct memory_result){
        .total_bytes = 80, .free_bytes = 79, .covered_bytes = 78, .bytes_per_s = 2950e9};
    for (enum pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        outcome(i, CHECK_ARITHMETIC)->arithmetic.pipes[pipe] =
            (struct pipe_result){.why.status = STATUS_OK, .sms_seen = 132};
    outcome(i, CHECK_SUSTAINED)->sustained.checked =
        (struct pipe_result){.sms_seen = 132, .ops_per_s = 600e12};
    copy_at(i, 52e9);
    see_under_load(i, CHECK_PCIE, READ_GENERATION, 5);
    see_under_load(i, CHECK_SUSTAINED, READ_WATTS, 690);
}

static int set_up(void **state)
{
    request = (struct check_request){0};
    check_request_level(&request, 3);
    node = (struct node_evidence){.gpus = {gpus, GPUS, 0},
                                  .cuda = {ATTEMPT_ANSWERED, .outcome.why.status = STATUS_OK}};
    for (size_t i = 0; i < GPUS; i++)
        make_sound(i);
    return 0;
}

static int tear_down(void **state)
{
    arena_free(&arena);
    return 0;
}

/* "VERDICT cause cause..." of GPU 0. */
static const char *said(enum check_test test)
{
    struct check_result result = judge_test(&of, &gpus[0], test);
    const char *text = check_verdict_name(result.verdict);

    FOR_EACH(finding, result.findings)
        text = arena_printf(&arena, "%s %s", text, check_cause_name(finding->cause));
    return text;
}

#define EXPECT(test, text) assert_string_equal(said(CHECK_##test), text)

static void copies_that_share_a_switch_are_measured_again_alone(void **state)
{
    EXPECT(PCIE, "pass");
    copy_at(0, 13e9);
    assert_true(judge_wants_repeat(&of, &gpus[0], CHECK_PCIE));
    assert_false(judge_wants_repeat(&of, &gpus[1], CHECK_PCIE));
    EXPECT(PCIE, "not_run slow_copies slow_copies");
    gpus[0].tests[CHECK_PCIE].was_alone = true;
    assert_false(judge_wants_repeat(&of, &gpus[0], CHECK_PCIE));
    EXPECT(PCIE, "fail slow_copies slow_copies");
    for (size_t i = 1; i < GPUS; i++)
        copy_at(i, 13e9);
    EXPECT(PCIE, "warn slow_copies slow_copies");
    set(&gpus[0], READ_CONFIDENTIAL, 1);
    EXPECT(PCIE, "pass");
}

static void copies_beside_other_jobs_need_only_their_share_of_the_link(void **state)
{
    for (size_t i = 1; i < GPUS; i++)
        gpus[i] = (struct gpu_evidence){.card = gpus[i].card, .is_readable = true};
    gpus[0].tests[CHECK_PCIE].was_alone = true;
    copy_at(0, 13e9);
    EXPECT(PCIE, "pass slow_copies slow_copies");
    copy_at(0, 6e9);
    EXPECT(PCIE, "warn slow_copies slow_copies");
}

static void a_job_that_comes_during_a_test_is_no_fault_of_the_gpu(void **state)
{
    struct test_evidence *test = &gpus[0].tests[CHECK_MEMORY];
    struct doc_processes two = {.status = STATUS_OK, .count = {true, 2}};

    test->was_alone = true;
    test->attempt.outcome.memory.bytes_per_s = 1400e9;
    EXPECT(MEMORY, "fail slow_memory slower_than_others");
    readings_observe(&gpus[0].latest, &(struct doc_gpu){.processes = &two}, 0,
                     &(struct load_window){0}, &test->seen, &arena);
    EXPECT(MEMORY, "warn slow_memory slower_than_others");
    test->attempt.outcome.memory.covered_bytes = 20;
    EXPECT(MEMORY, "not_run allocation");
}

static void only_a_generation_that_was_read_under_load_can_fail(void **state)
{
    struct observation *seen = &gpus[0].tests[CHECK_PCIE].seen;

    see_under_load(0, CHECK_PCIE, READ_GENERATION, 1);
    EXPECT(PCIE, "not_run no_evidence"); /* 52 GB/s prove the reading stale */
    copy_at(0, 3.2e9);
    EXPECT(PCIE, "fail low_generation");
    seen->highest_loaded[READ_GENERATION].known = false;
    EXPECT(PCIE, "not_run no_evidence");
}

static void a_lone_link_is_judged_by_what_can_be_seen_of_its_slot(void **state)
{
    node.gpus.count = 1;
    copy_at(0, 26e9);
    see_under_load(0, CHECK_PCIE, READ_GENERATION, 4);
    EXPECT(PCIE, "pass low_generation");
    gpus[0].port = (struct upstream_port){16, 16, 4};
    EXPECT(PCIE, "pass");
    gpus[0].port.max_generation = 5;
    EXPECT(PCIE, "warn low_generation");

    make_sound(0);
    copy_at(0, 13e9);
    set(&gpus[0], READ_LANES, 4);
    EXPECT(PCIE, "warn narrow_link");
    gpus[0].port = (struct upstream_port){16, 16, 5}; /* not the other end of this link */
    EXPECT(PCIE, "warn narrow_link");
    gpus[0].port.lanes = 4;
    EXPECT(PCIE, "fail narrow_link");
    request.limits.pcie_lanes = 4;
    EXPECT(PCIE, "pass");
}

static void the_pcie_link_of_a_chip_to_chip_gpu_is_not_judged(void **state)
{
    set(&gpus[0], READ_LANES, 1);
    set(&gpus[0], READ_C2C_LINKS, 10);
    copy_at(0, 380e9);
    EXPECT(PCIE, "pass setting");
}

static void replays_fail_beyond_their_limit(void **state)
{
    set(&gpus[0], READ_REPLAYS, 5000);
    gpus[0].tests[CHECK_PCIE].seen.growth[READ_REPLAYS] = 80;
    EXPECT(PCIE, "pass");
    gpus[0].tests[CHECK_PCIE].seen.growth[READ_REPLAYS]++;
    EXPECT(PCIE, "fail replays");
}

static void the_power_cap_and_a_change_of_clocks_are_no_slowdown(void **state)
{
    struct observation *seen = &gpus[0].tests[CHECK_SUSTAINED].seen;

    seen->clock_events = POWER_CAP | SLOWDOWN_HARDWARE;
    seen->event_samples = 100;
    seen->slowdown_samples = 4;
    EXPECT(SUSTAINED, "pass");
    seen->slowdown_samples = 60;
    EXPECT(SUSTAINED, "fail hardware_slowdown");
    request.ignored_slowdowns = SLOWDOWN_HARDWARE;
    EXPECT(SUSTAINED, "pass hardware_slowdown");
    seen->growth[READ_POWER_BRAKE_NS] = 1e6; /* between two readings */
    EXPECT(SUSTAINED, "fail hardware_slowdown hardware_slowdown");
}

static void speeds_are_compared_only_between_gpus_that_are_set_alike(void **state)
{
    struct pipe_result *load = &outcome(0, CHECK_SUSTAINED)->sustained.checked;

    load->ops_per_s = 0.9 * 600e12;
    EXPECT(SUSTAINED, "pass");
    load->ops_per_s = 0.85 * 600e12;
    EXPECT(SUSTAINED, "fail slower_than_others");
    node.gpus.count = 2;
    EXPECT(SUSTAINED, "warn slower_than_others");
    node.gpus.count = GPUS;
    gpus[0].first.drawing = 1;
    EXPECT(SUSTAINED, "warn slower_than_others");
    gpus[0].first.drawing = 0;
    gpus[0].card.name = "Another model";
    EXPECT(SUSTAINED, "pass");
    gpus[0].card.name = gpus[1].card.name;
    set(&gpus[0], READ_MAX_WATTS, 500);
    EXPECT(SUSTAINED, "pass");
    request.limits.power_watts = 525;
    EXPECT(SUSTAINED, "not_run cannot_run");
}

static void a_test_with_a_gap_cannot_pass(void **state)
{
    struct pipe_result *pipes = outcome(0, CHECK_ARITHMETIC)->arithmetic.pipes;

    pipes[PIPE_TENSOR_FP8].why.status = STATUS_UNSUPPORTED;
    EXPECT(ARITHMETIC, "pass");
    pipes[PIPE_TENSOR_FP8].why.status = STATUS_ERROR;
    pipes[PIPE_FP64].sms_seen = 131;
    EXPECT(ARITHMETIC, "not_run sm_unseen cannot_run");
    gpus[0].tests[CHECK_MEMORY].was_watched = false;
    EXPECT(MEMORY, "not_run no_evidence");
    assert_false(judge_may_load(&of, &gpus[0], CHECK_PCIE));
    gpus[0].tests[CHECK_SUSTAINED].was_watched = false;
    EXPECT(NVLINK, "not_run no_evidence");
    gpus[0].tests[CHECK_SUSTAINED].was_watched = true;
    gpus[0].tests[CHECK_SUSTAINED].seen.samples[READ_WATTS] = 0;
    EXPECT(SUSTAINED, "not_run no_evidence");

    gpus[0].tests[CHECK_PCIE].attempt.state = ATTEMPT_HUNG;
    EXPECT(PCIE, "fail hang");
    *ARRAY_ADD(&arena, &gpus[0].exempt_causes) = "hang";
    EXPECT(PCIE, "not_run hang cannot_run");
}

static void a_driver_that_does_not_start_blames_no_gpu(void **state)
{
    struct load_attempt *attempt = &gpus[0].tests[CHECK_MEMORY].attempt;

    attempt->outcome.why = (struct reason){.status = STATUS_ERROR, .code = 999};
    EXPECT(MEMORY, "fail cuda_error");
    attempt->has_opened = false;
    EXPECT(MEMORY, "not_run cannot_run");
    attempt->state = ATTEMPT_HUNG;
    EXPECT(MEMORY, "not_run hang");
}

static void a_link_with_no_cable_is_not_a_dead_one(void **state)
{
    set(&gpus[0], READ_LINKS_UP, 0); /* one card of several has no bridge */
    EXPECT(NVLINK, "warn nvlink_down");
    for (size_t i = 0; i < GPUS; i++)
        set(&gpus[i], READ_LINKS_UP, 0);
    EXPECT(NVLINK, "not_applicable no_hardware");
    request.limits.nvlinks_up = integer_if(true, 18);
    EXPECT(NVLINK, "fail nvlink_down");
    request.limits.nvlinks_up.known = false;
    set(&gpus[0], READ_FABRIC, 3);
    EXPECT(NVLINK, "fail nvlink_down");

    node.gpus.count = 1;
    EXPECT(NVLINK, "not_applicable no_hardware");
    node.gpus.count = GPUS;

    /* Half of a mesh of eight, in a virtual machine. */
    set(&gpus[0], READ_LINKS_UP, 0x0f);
    set(&gpus[1], READ_LINKS_UP, 0x1f);
    EXPECT(NVLINK, "warn nvlink_down");
}

static void settings_are_stated_and_only_some_stop_a_load(void **state)
{
    set(&gpus[0], READ_PERSISTENCE, 0);
    EXPECT(SOFTWARE, "pass no_persistence");
    request.wants_dedicated = true;
    EXPECT(SOFTWARE, "warn no_persistence");
    assert_true(judge_may_load(&of, &gpus[0], CHECK_MEMORY));
    set(&gpus[0], READ_USED_MIB, 9000); /* by a process that this container cannot see */
    assert_false(judge_may_load(&of, &gpus[0], CHECK_MEMORY));
    request.force = true;
    assert_true(judge_may_load(&of, &gpus[0], CHECK_MEMORY));
    set(&gpus[0], READ_COMPUTE_MODE, 1);
    assert_false(judge_may_load(&of, &gpus[0], CHECK_MEMORY));
}

static void what_the_driver_reports_counts_once_and_only_when_it_is_new(void **state)
{
    struct doc_field field = {
        .id = reading_field_id(READ_USED_MIB), .status = STATUS_OK, .value = scalar_integer(500)};
    struct doc_xid xid = {31, 4, "a page fault", "application", ""};
    struct doc_processes processes = {.status = STATUS_OK, .count = {true, 2}};
    struct doc_gpu status = {
        .card.xids = {&xid, 1, 0}, .fields = {&field, 1, 0}, .processes = &processes};
    const struct load_window load = {SECOND, SECOND, 1, 0};
    struct observation *seen = &gpus[0].tests[CHECK_MEMORY].seen;

    readings_start(&gpus[0].latest, &status.card, &arena);
    readings_observe(&gpus[0].latest, &status, 2 * SECOND, &load, seen, &arena);
    EXPECT(MEMORY, "pass");
    xid.count++;
    field.age_seconds.value = 1; /* the same reading again */
    readings_observe(&gpus[0].latest, &status, 3 * SECOND, &load, seen, &arena);
    assert_int_equal(seen->crowded_samples, 1);
    readings_observe(&gpus[0].latest, &status, 4 * SECOND, &load, seen, &arena);
    assert_int_equal(seen->crowded_samples, 2);
    assert_int_equal(seen->xids.items[0].count, 1);
    EXPECT(MEMORY, "warn xid"); /* it may be the other process's */
    seen->had_company = false;
    EXPECT(MEMORY, "fail xid");
    assert_false(judge_may_load(&of, &gpus[0], CHECK_ARITHMETIC));
    gpus[0].tests[CHECK_MEMORY].attempt.state = ATTEMPT_CROWDED_OUT;
    EXPECT(MEMORY, "not_run busy xid");
}

static void a_peer_is_not_blamed_before_its_other_pair_has_run(void **state)
{
    struct peer_pair pairs[] = {{0, 1, {ATTEMPT_ANSWERED, true, {.why.status = STATUS_OK}}},
                                {.from = 2, .to = 0}};

    node.pairs.items = pairs;
    node.pairs.count = ARRAY_LEN(pairs);
    pairs[1].attempt = pairs[0].attempt;
    pairs[0].attempt.outcome.copies.out.wrong.count = 1;
    EXPECT(PEER, "pass wrong_peer_copy");
    pairs[1].attempt.outcome.copies.in.wrong.count = 1;
    EXPECT(PEER, "fail wrong_peer_copy wrong_peer_copy");
    pairs[1].attempt.state = ATTEMPT_STOPPED;
    EXPECT(PEER, "not_run wrong_peer_copy wrong_peer_copy stopped");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void a_process_that_cannot_start_blames_neither_the_gpu_nor_cuda(void **state)
{
    gpus[0].tests[CHECK_MEMORY].attempt = (struct load_attempt){.state = ATTEMPT_NOT_STARTED};
    EXPECT(MEMORY, "not_run cannot_run");
    gpus[0].tests[CHECK_MEMORY] = (struct test_evidence){0};
    node.cuda = (struct load_attempt){ATTEMPT_NOT_STARTED, .outcome.why.status = STATUS_ERROR};
    EXPECT(MEMORY, "not_run cannot_run");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(copies_that_share_a_switch_are_measured_again_alone),
        TEST(copies_beside_other_jobs_need_only_their_share_of_the_link),
        TEST(a_job_that_comes_during_a_test_is_no_fault_of_the_gpu),
        TEST(only_a_generation_that_was_read_under_load_can_fail),
        TEST(a_lone_link_is_judged_by_what_can_be_seen_of_its_slot),
        TEST(the_pcie_link_of_a_chip_to_chip_gpu_is_not_judged),
        TEST(replays_fail_beyond_their_limit),
        TEST(the_power_cap_and_a_change_of_clocks_are_no_slowdown),
        TEST(speeds_are_compared_only_between_gpus_that_are_set_alike),
        TEST(a_test_with_a_gap_cannot_pass),
        TEST(a_driver_that_does_not_start_blames_no_gpu),
        TEST(a_process_that_cannot_start_blames_neither_the_gpu_nor_cuda),
        TEST(a_link_with_no_cable_is_not_a_dead_one),
        TEST(settings_are_stated_and_only_some_stop_a_load),
        TEST(what_the_driver_reports_counts_once_and_only_when_it_is_new),
        TEST(a_peer_is_not_blamed_before_its_other_pair_has_run),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
