/* The judge on made-up nodes, with a simulated clock. */
#include "services/findings/judge/judge.h"

#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    GPUS = 8,
    NODES = 1000,
    EPOCH = 1700000000,
};

/* What a GPU does while its job runs. */
struct made_gpu {
    const char *model;
    struct process_list processes;
    int starts, ends;       /* the job's seconds; it loads its data for the first `loads` */
    int loads, pause_every; /* it rests for 2 s that often, or with 0 never */
    double steady[HISTORY_COLUMNS];
    int nvlinks;
    bool is_instance;
    struct job_identity allocation;

    struct finding_memory memory;
    double past[WINDOW_SECONDS][HISTORY_COLUMNS];
};

static struct {
    struct made_gpu gpus[GPUS];
    int now;
    double noise, loss; /* the share by which readings vary, and that of those that are missing */
} node;

static uint64_t random_state;

static double between(double low, double high)
{
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return low + (high - low) * (double)(random_state >> 11) / 0x1p53;
}

static int pick(int count)
{
    return (int)between(0, count);
}

static void read_gpu(const struct made_gpu *gpu, double *out)
{
    static const enum history_column varying[] = {COLUMN_SM, COLUMN_TENSOR, COLUMN_DRAM,
                                                  COLUMN_POWER, COLUMN_PCIE_RX};
    int age = node.now - gpu->starts;
    bool has_job = age >= 0 && node.now < gpu->ends;
    bool works =
        has_job && age >= gpu->loads && (gpu->pause_every == 0 || age % gpu->pause_every >= 2);

    memcpy(out, gpu->steady, sizeof(gpu->steady));
    for (size_t i = 0; i < ARRAY_LEN(varying); i++)
        out[varying[i]] *= works ? 1 + between(-node.noise, node.noise) : 0;
    out[COLUMN_SM_CLOCK] *= 1 + between(-node.noise, node.noise) / 10;
    if (!works) {
        out[COLUMN_UTILIZATION] *= 0;
        out[COLUMN_CLOCK_EVENTS] = 1;
        out[COLUMN_SM_CLOCK] = 345;
    }
    if (age < gpu->loads || !has_job)
        out[COLUMN_MEMORY_USED] *= has_job ? (double)age / gpu->loads : 0;
    /* The link rests, and is read only every 30 s. */
    if (node.now - node.now % 30 < gpu->starts + gpu->loads)
        out[COLUMN_PCIE_GENERATION] = 1;
    for (int column = 0; column < HISTORY_COLUMNS && node.loss > 0; column++) {
        if (between(0, 1) < node.loss)
            out[column] = NAN;
    }
}

static void tick(void)
{
    static const struct process_list nobody;
    static struct subject subjects[GPUS];

    for (struct made_gpu *gpu = node.gpus; gpu < node.gpus + GPUS; gpu++)
        read_gpu(gpu, gpu->past[node.now % WINDOW_SECONDS]);
    if (node.now++ % JUDGE_EVERY_SECONDS != 0)
        return;
    for (int i = 0; i < GPUS; i++) {
        struct made_gpu *gpu = &node.gpus[i];
        bool has_job = node.now > gpu->starts && node.now <= gpu->ends;
        subjects[i] = (struct subject){.model = gpu->model,
                                       .instance_id = gpu->is_instance ? 3 : -1,
                                       .processes = has_job ? &gpu->processes : &nobody,
                                       .allocation = gpu->allocation,
                                       .nvlinks_up = integer_if(true, gpu->nvlinks),
                                       .memory = &gpu->memory};
        for (int second = 0; second < WINDOW_SECONDS && second < node.now; second++)
            window_add(&subjects[i].window, gpu->past[second]);
    }
    judge_findings(subjects, GPUS, EPOCH + node.now);
}

/* A bit for each GPU that has the finding now. */
static unsigned named(enum finding_kind kind)
{
    unsigned bits = 0;

    for (unsigned i = 0; i < GPUS; i++)
        bits |= (unsigned)node.gpus[i].memory.of[kind].is_found << i;
    return bits;
}

/* The same for those that have it at any time in the next seconds. */
static unsigned run(int seconds, enum finding_kind kind)
{
    unsigned bits = 0;

    for (; seconds > 0; seconds--) {
        tick();
        bits |= named(kind);
    }
    return bits;
}

static const struct doc_finding *slow(int gpu)
{
    return &node.gpus[gpu].memory.of[FINDING_SLOW].finding;
}

static void give_job(struct made_gpu *gpu, enum job_sign sign, int job)
{
    struct gpu_process *process = gpu->processes.items;

    gpu->processes = (struct process_list){.total = sign != SIGN_NONE, .count = sign != SIGN_NONE};
    gpu->allocation = (struct job_identity){sign == SIGN_POD_GROUP ? sign : SIGN_NONE, ""};
    process->instance_id = 3;
    snprintf(process->name, sizeof(process->name), "worker-%d", (int)(gpu - node.gpus));
    if (sign == SIGN_POD_GROUP) {
        snprintf(gpu->allocation.text, sizeof(gpu->allocation.text), "%d", job);
        snprintf(process->pod_uid, sizeof(process->pod_uid), "%d", (int)(gpu - node.gpus));
        return;
    }
    snprintf(sign == SIGN_SLURM ? process->job
             : sign == SIGN_POD ? process->pod_uid
                                : process->container_id,
             JOB_ID_SIZE, "%.0d", sign > SIGN_PROGRAM ? job + 1 : 0);
}

/* Eight like GPUs in one job. */
static void make_node(void)
{
    memset(&node, 0, sizeof(node));
    for (struct made_gpu *gpu = node.gpus; gpu < node.gpus + GPUS; gpu++) {
        *gpu = (struct made_gpu){.model = "H100",
                                 .ends = INT32_MAX,
                                 .nvlinks = 18,
                                 .steady = {[COLUMN_UTILIZATION] = 98,
                                            [COLUMN_SM] = 90,
                                            [COLUMN_TENSOR] = 60,
                                            [COLUMN_DRAM] = 30,
                                            [COLUMN_POWER] = 600,
                                            [COLUMN_POWER_LIMIT] = 700,
                                            [COLUMN_TEMPERATURE] = 62,
                                            [COLUMN_SM_CLOCK] = 1980,
                                            [COLUMN_MEMORY_USED] = 60000,
                                            [COLUMN_PCIE_RX] = 1e6,
                                            [COLUMN_PCIE_GENERATION] = 5,
                                            [COLUMN_PCIE_LANES] = 16}};
        give_job(gpu, SIGN_SLURM, 0);
    }
}

/* A sound GPU has the clock that its power limit allows, give or take what chips differ by. */
static void give_work(struct made_gpu *gpu, double sm, double tensor, double dram, double unseen)
{
    double *steady = gpu->steady;
    double wanted_w = between(0.95, 1.05) * (100 + sm * (2 + 7 * tensor + 4 * dram + 7 * unseen));

    steady[COLUMN_UTILIZATION] = between(0, 1) < 0.5 ? 100 : between(sm, 100);
    steady[COLUMN_SM] = sm;
    steady[COLUMN_TENSOR] = sm * tensor;
    steady[COLUMN_DRAM] = sm * dram;
    steady[COLUMN_POWER] = fmin(wanted_w, 700);
    steady[COLUMN_TEMPERATURE] = 30 + steady[COLUMN_POWER] / between(14, 22);
    steady[COLUMN_CLOCK_EVENTS] = wanted_w > 700 ? 4 : 0;
    steady[COLUMN_SM_CLOCK] *= between(0.97, 1) * fmin(1, pow(700 / wanted_w, 0.6));
}

/* One to four jobs, of which some are pipelines, on one or two models. */
static void make_sound_node(unsigned seed)
{
    random_state = seed;
    make_node();
    node.noise = between(0, 0.3);
    node.loss = pick(3) == 0 ? 0.1 : 0;
    enum job_sign sign = (enum job_sign)pick(SIGN_SEVERAL);
    bool has_two_models = pick(3) == 0, has_narrow_slots = pick(4) == 0, profiles = pick(4) != 0;

    for (int first = 0, size; first < GPUS; first += size) {
        size = (int)min_i64(2 + pick(12), GPUS - first);
        bool is_pipeline = pick(2) == 0;
        double sm = between(30, 98), tensor = between(0, 0.9), dram = between(0, 0.7);
        double unseen = pick(3) == 0 ? between(0, 1 - tensor) : 0, memory = between(2e3, 8e4);
        int starts = pick(2) * pick(60), ends = 120 + pick(200), pauses = pick(2) * (7 + pick(30));
        for (struct made_gpu *gpu = node.gpus + first; gpu < node.gpus + first + size; gpu++) {
            if (has_two_models && pick(2) == 0) {
                gpu->model = "A100";
                gpu->nvlinks = 12;
                gpu->steady[COLUMN_SM_CLOCK] = 1410;
                gpu->steady[COLUMN_PCIE_GENERATION] = 4;
            }
            if (has_narrow_slots && pick(2) == 0)
                gpu->steady[COLUMN_PCIE_LANES] = 8;
            give_job(gpu, sign, first);
            if (is_pipeline)
                give_work(gpu, sm * between(0.3, 1), between(0, 0.9), between(0, 0.7), unseen);
            else
                give_work(gpu, sm, tensor, dram, unseen);
            if (!profiles)
                gpu->steady[COLUMN_SM] = gpu->steady[COLUMN_TENSOR] = gpu->steady[COLUMN_DRAM] =
                    NAN;
            gpu->steady[COLUMN_MEMORY_USED] = memory * between(0.9, 1);
            gpu->steady[COLUMN_PCIE_RX] = between(0, 3e9);
            gpu->starts = starts + pick(15);
            gpu->loads = pick(40);
            gpu->ends = ends + pick(10);
            gpu->pause_every = pauses;
        }
    }
}

static void test_no_sound_node_has_a_slow_gpu(void **state)
{
    unsigned uneven = 0;

    (void)state;
    for (unsigned seed = 1; seed <= NODES; seed++) {
        make_sound_node(seed);
        const double *first = node.gpus[0].steady, *second = node.gpus[1].steady;
        uneven += first[COLUMN_TENSOR] < 0.7 * second[COLUMN_TENSOR] ||
                  first[COLUMN_SM_CLOCK] < 0.85 * second[COLUMN_SM_CLOCK];
        while (node.now < 180) {
            unsigned bits = run(1, FINDING_SLOW);
            const struct doc_finding *finding = slow(bits != 0 ? __builtin_ctz(bits) : 0);
            if (bits != 0)
                fail_msg("seed %u, second %d: %s %s", seed, node.now, finding->text,
                         finding->evidence);
        }
    }
    /* A judge that only compared figures would have named these. */
    assert_true(uneven > NODES / 10);
}

/* Slows the GPU to that share of its speed. Returns the cause that should be given. */
static const char *hold_back(struct made_gpu *gpu, int how, double speed)
{
    static const struct {
        const char *cause;
        double events;
    } by_clock[] = {{"heat", 0x20},  {"heat", 0x48}, {"power", 0x88}, {"clocks", 0x8},
                    {"clocks", 0x2}, {"clocks", 0},  {"power", 0x4}};
    double *steady = gpu->steady;

    if (how < (int)ARRAY_LEN(by_clock)) {
        steady[COLUMN_SM_CLOCK] *= speed;
        steady[COLUMN_CLOCK_EVENTS] = by_clock[how].events;
        steady[COLUMN_POWER_LIMIT] = by_clock[how].events == 0x4 ? 400 : 700;
        return by_clock[how].cause;
    }
    steady[COLUMN_TENSOR] *= speed;
    if (how == ARRAY_LEN(by_clock)) {
        steady[COLUMN_PCIE_LANES] = 4;
        return "pcie_link";
    }
    gpu->nvlinks = 12;
    return "nvlink";
}

static void test_a_slow_gpu_is_named_within_a_minute(void **state)
{
    int longest = 0;

    (void)state;
    for (unsigned seed = 1; seed <= NODES / 4; seed++) {
        random_state = seed;
        make_node();
        node.noise = between(0, 0.1);
        node.loss = pick(2) * 0.05;
        int size = 2 + pick(GPUS - 1), which = pick(size);
        for (int i = 0; i < GPUS; i++)
            give_job(&node.gpus[i], size < GPUS ? SIGN_POD : (enum job_sign)(seed % SIGN_SEVERAL),
                     i >= size);
        assert_int_equal(run(pick(60), FINDING_SLOW), 0);
        double speed = between(0.3, 0.83);
        const char *cause = hold_back(&node.gpus[which], pick(9), speed);
        int since = node.now;
        while (run(1, FINDING_SLOW) == 0 && node.now < since + 60)
            continue;
        longest = (int)max_i64(longest, node.now - since);
        if (named(FINDING_SLOW) != 1u << which)
            fail_msg("seed %u: %s on GPU %d gave %#x", seed, cause, which, named(FINDING_SLOW));
        assert_int_equal(run(30, FINDING_SLOW), 1u << which);
        assert_string_equal(slow(which)->cause, cause);
        assert_float_equal(slow(which)->lag.value, 1 - speed, 0.04);
        assert_int_equal(slow(which)->peers, size - 1);
    }
    print_message("the slowest naming took %d s\n", longest);
}

static void test_the_words_give_the_lag_and_the_evidence(void **state)
{
    double *hot = node.gpus[5].steady;

    (void)state;
    make_node();
    hot[COLUMN_TENSOR] = 36;
    hot[COLUMN_TEMPERATURE] = 89;
    hot[COLUMN_CLOCK_EVENTS] = 0x20;
    assert_int_equal(run(60, FINDING_SLOW), 1 << 5);
    assert_string_equal(slow(5)->text,
                        "Slow: it does 40% less tensor work than 7 like GPUs in its job.");
    assert_string_equal(slow(5)->evidence, "Heat slowed it for 30 of the last 30 s. "
                                           "Its temperature is 89 °C, against 62.");

    memcpy(hot, node.gpus[0].steady, sizeof(node.gpus[0].steady));
    run(40, FINDING_SLOW);
    assert_int_equal(named(FINDING_SLOW), 0);
}

/* The others wait for it, so it is the busiest, and does as much work as they. */
static void test_a_straggler_of_a_synchronous_job_is_named_by_its_clock(void **state)
{
    (void)state;
    make_node();
    hold_back(&node.gpus[2], 0, 0.75);
    node.gpus[2].steady[COLUMN_TENSOR] /= 0.75;
    assert_int_equal(run(60, FINDING_SLOW), 1 << 2);
    assert_string_equal(slow(2)->measure, "sm_clock");
    assert_float_equal(slow(2)->lag.value, 0.25, 0.001);
}

static void test_a_full_link_and_a_poor_chip_are_named(void **state)
{
    (void)state;
    make_node();
    for (int i = 0; i < GPUS; i++) {
        node.gpus[i].steady[COLUMN_PCIE_RX] = 7e9;
        node.gpus[i].steady[COLUMN_CLOCK_EVENTS] = 4;
    }
    node.gpus[1].steady[COLUMN_PCIE_GENERATION] = 2;
    node.gpus[6].steady[COLUMN_SM_CLOCK] *= 0.7;
    node.gpus[6].steady[COLUMN_DRAM] *= 0.7;
    assert_int_equal(run(60, FINDING_SLOW), 1 << 1 | 1 << 6);
    assert_string_equal(slow(1)->measure, "pcie_bandwidth");
    assert_string_equal(slow(6)->cause, "power");
}

static void test_most_of_a_node_can_be_slow_but_not_all_of_it(void **state)
{
    (void)state;
    for (int hot = GPUS - 2; hot <= GPUS; hot += 2) {
        make_node();
        for (int i = 0; i < hot; i++)
            hold_back(&node.gpus[i], 0, 0.6);
        assert_int_equal(run(60, FINDING_SLOW), hot < GPUS ? (1 << hot) - 1 : 0);
    }
}

static void test_a_hot_gpu_with_no_peer_is_not_slow(void **state)
{
    struct made_gpu *gpus = node.gpus;

    (void)state;
    make_node();
    for (int i = 0; i < 5; i++)
        hold_back(&gpus[i], 0, 0.6);
    gpus[0].model = "H200";
    give_job(&gpus[1], SIGN_SLURM, 7);
    gpus[2].processes.items[gpus[2].processes.count++] = gpus[1].processes.items[0];
    give_job(&gpus[3], SIGN_PROGRAM, 0);
    give_job(&gpus[5], SIGN_PROGRAM, 0);
    gpus[3].steady[COLUMN_MEMORY_USED] = 9000;
    assert_int_equal(run(60, FINDING_SLOW), 1 << 4);

    gpus[4].ends = node.now;
    run(JUDGE_EVERY_SECONDS, FINDING_SLOW);
    assert_int_equal(named(FINDING_SLOW), 0);
}

static void test_allocations_tell_jobs_apart_that_have_the_same_program(void **state)
{
    struct made_gpu *gpus = node.gpus;

    (void)state;
    make_node();
    for (int i = 0; i < GPUS; i++) {
        give_job(&gpus[i], SIGN_PROGRAM, 0);
        gpus[i].allocation = (struct job_identity){SIGN_SLURM, "1"};
    }
    for (int i = 0; i < 3; i++)
        hold_back(&gpus[i], 0, 0.6);
    gpus[0].allocation = (struct job_identity){SIGN_SLURM, "2"};
    gpus[1].allocation = (struct job_identity){SIGN_SEVERAL, ""};
    assert_int_equal(run(60, FINDING_SLOW), 1 << 2);
    assert_string_equal(slow(2)->text,
                        "Slow: its SM clock is 40% lower than that of 5 like GPUs in its job.");

    /* The next job does not inherit it. */
    for (int i = 2; i < GPUS; i++)
        gpus[i].allocation = (struct job_identity){SIGN_SLURM, "3"};
    run(JUDGE_EVERY_SECONDS, FINDING_SLOW);
    assert_int_equal(run(WINDOW_SECONDS, FINDING_SLOW), 0);
}

static void test_a_brake_that_comes_and_goes_is_the_cause(void **state)
{
    static const struct {
        double events;
        const char *cause, *evidence;
    } brakes[] = {{0x20, "heat", "Heat slowed it for 10 of the last 30 s."},
                  {0x88, "power", "The power brake slowed it for 10 of the last 30 s."},
                  {0x8, "clocks", "A hardware slowdown slowed it for 10 of the last 30 s."}};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(brakes); i++) {
        for (make_node(); node.now < 60; tick()) {
            bool is_braked = node.now % 3 == 0;
            node.gpus[4].steady[COLUMN_CLOCK_EVENTS] = is_braked ? brakes[i].events : 0;
            node.gpus[4].steady[COLUMN_SM_CLOCK] = is_braked ? 495 : 1980;
        }
        assert_int_equal(named(FINDING_SLOW), 1 << 4);
        assert_string_equal(slow(4)->cause, brakes[i].cause);
        assert_memory_equal(slow(4)->evidence, brakes[i].evidence, strlen(brakes[i].evidence));
        assert_float_equal(slow(4)->lag.value, 0.25, 0.001);
    }
}

static void test_held_but_idle(void **state)
{
    struct made_gpu *gpus = node.gpus;

    (void)state;
    make_node();
    for (int i = 0; i < GPUS - 1; i++)
        gpus[i].steady[COLUMN_UTILIZATION] = gpus[i].steady[COLUMN_SM] =
            gpus[i].steady[COLUMN_DRAM] = 0;
    give_job(&gpus[1], SIGN_NONE, 0); /* its process cannot be seen */
    gpus[2].is_instance = true;
    gpus[2].steady[COLUMN_UTILIZATION] = NAN;
    gpus[3].processes.items[0].only_draws = 1;
    gpus[4].starts = INT32_MAX / 2;
    gpus[4].allocation = (struct job_identity){SIGN_SLURM, "1"}; /* which never opens it */
    gpus[5].loads = 600;
    gpus[6].steady[COLUMN_UTILIZATION] = NAN;
    assert_int_equal(run(115, FINDING_HELD_IDLE), 0);
    assert_int_equal(run(15, FINDING_HELD_IDLE), 1 << 0 | 1 << 1 | 1 << 2);

    gpus[0].steady[COLUMN_UTILIZATION] = 3;
    run(JUDGE_EVERY_SECONDS, FINDING_HELD_IDLE);
    assert_int_equal(named(FINDING_HELD_IDLE), 1 << 1 | 1 << 2);
}

static void test_busy_on_few_sms(void **state)
{
    (void)state;
    make_node();
    node.gpus[0].steady[COLUMN_SM] = node.gpus[1].steady[COLUMN_SM] = 0.75;
    node.gpus[1].steady[COLUMN_UTILIZATION] = 48;
    node.gpus[2].steady[COLUMN_SM] = NAN;
    assert_int_equal(run(55, FINDING_FEW_SMS), 0);
    assert_int_equal(run(15, FINDING_FEW_SMS), 1);
    assert_string_equal(node.gpus[0].memory.of[FINDING_FEW_SMS].finding.evidence,
                        "Utilisation is 98%, and SM activity 0.8%.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_sound_node_has_a_slow_gpu),
        cmocka_unit_test(test_a_slow_gpu_is_named_within_a_minute),
        cmocka_unit_test(test_the_words_give_the_lag_and_the_evidence),
        cmocka_unit_test(test_a_straggler_of_a_synchronous_job_is_named_by_its_clock),
        cmocka_unit_test(test_a_full_link_and_a_poor_chip_are_named),
        cmocka_unit_test(test_most_of_a_node_can_be_slow_but_not_all_of_it),
        cmocka_unit_test(test_a_hot_gpu_with_no_peer_is_not_slow),
        cmocka_unit_test(test_allocations_tell_jobs_apart_that_have_the_same_program),
        cmocka_unit_test(test_a_brake_that_comes_and_goes_is_the_cause),
        cmocka_unit_test(test_held_but_idle),
        cmocka_unit_test(test_busy_on_few_sms),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
