/* Plays one schedule to a real engine and health service, under the oracle's eye. */
#pragma once

#include "oracle.h"

#define LONGEST_HEALING_NS (600 * SECOND)

static struct {
    struct launcher launcher;
    struct engine *engine; /* NULL while none runs */
    struct health_service *health;
    struct event start, resume;
    unsigned released_gpu;
    uint64_t checked_generation;
} run = {.launcher.fd = LAUNCHER_FD};

static void check(void)
{
    if (run.engine != NULL && loop.now_ns >= loop.engine_stopped_until_ns &&
        oracle.violation[0] == '\0') {
        oracle_check(run.engine);
        run.checked_generation = engine_generation(run.engine);
    }
}

/* A client can ask between any two callbacks. The oracle does whenever all is still, and at random.
 */
static void run_for(int64_t duration_ns)
{
    int64_t until_ns = loop.now_ns + duration_ns;

    while (loop_next_ns() <= until_ns && oracle.violation[0] == '\0') {
        loop_step();
        if (run.engine != NULL && engine_generation(run.engine) != run.checked_generation &&
            (loop_next_ns() > loop.now_ns + MS || random_below(&node.schedule, 16) == 0))
            check();
    }
    if (oracle.violation[0] == '\0')
        loop.now_ns = max_i64(loop.now_ns, until_ns);
    check();
}

static void disturb_until(int64_t until_ns)
{
    node.disturbed_until_ns = max_i64(node.disturbed_until_ns, until_ns);
}

/*
 * If the clock has been set forward so far that a log file seems older than the boot, and no engine
 * has left a place in it since the boot, then nobody can tell it from the log of an earlier boot.
 */
static void discount_undated_log(void)
{
    if (node.schedule.log != LOG_FILE || disk.boot == node.boots ||
        kernel_log.written_wall_ns > loop.wall_offset_ns)
        return;
    FOR_EACH_FAULT(fault)
    fault->is_logged = false;
}

static void start_engine(evutil_socket_t fd, short what, void *context)
{
    const struct engine_settings settings = {.driver_timeout_ns = DRIVER_TIMEOUT_NS,
                                             .kernel_log = "/nonexistent/kern.log"};

    TRACE("%s", "an engine starts");
    node.engine_started_ns = loop.now_ns;
    discount_undated_log();
    run.engine = engine_new(NULL, &run.launcher, &settings);
    run.health = health_service_new(
        NULL, run.engine, &(struct health_settings){.state_folder = "", .host_root = host_root});
    run.checked_generation = UINT64_MAX;
}

static void stop_engine(bool is_killed, int64_t down_ns)
{
    /* A process that is stopped can only be killed. */
    disk.is_cut_off = is_killed || loop.now_ns < loop.engine_stopped_until_ns;
    health_service_free(run.health);
    engine_free(run.engine);
    disk.is_cut_off = false;
    run.health = NULL;
    run.engine = NULL;
    workers_end_all();
    kernel_log_close();
    loop.engine_stopped_until_ns = 0;
    for (unsigned gpu = 0; gpu < MOST_GPUS; gpu++)
        oracle.levels[gpu] = HEALTH_UNKNOWN;
    loop_cancel(&run.resume);
    loop_plan(&run.start, loop.now_ns + down_ns);
}

static void boot(int64_t down_ns)
{
    loop.wall_offset_ns += loop.now_ns;
    loop.now_ns = 20 * SECOND;
    node.fault_count = 0;
    node.slow_until_ns = node.crashes_until_ns = node.hangs_until_ns = node.disturbed_until_ns = 0;
    for (unsigned gpu = 0; gpu < MOST_GPUS; gpu++) {
        node.reset_ns[gpu] = loop.now_ns;
        oracle.last_cure[gpu] = STEP_REBOOT;
    }
    host_boot();
    loop_plan(&run.start, loop.now_ns + down_ns);
}

static void reboot(const struct step *step)
{
    bool loses_power = random_below(&node.schedule, 2) == 0;

    stop_engine(loses_power, 0);
    if (loses_power) {
        disk.state = disk.backup;
        /* Only what had reached the disk is sure to be known. */
        memset(node.is_introduced, 0, sizeof(node.is_introduced));
    }
    boot(step->lasts_ns);
}

static void raise_xid(const struct step *step, struct fault *fault)
{
    char line[128];

    snprintf(line, sizeof(line), "NVRM: Xid (PCI:0000:%x:00): %d, pid=7, name=train, Ch 08",
             0x10 + step->gpu, (int)step->amount);
    if (step->kind != STEP_XID_EVENT)
        kernel_log_write(line);
    if (step->kind != STEP_XID_IN_LOG)
        driver_raise_xid(step->gpu, (struct xid_event){(uint16_t)step->amount, fault});
}

static void add_fault(const struct step *step)
{
    struct fault *fault = &node.faults[node.fault_count++];

    *fault = (struct fault){step->kind, step->gpu, step->amount, loop.now_ns};
    if (!is_xid(step->kind))
        return;
    fault->is_logged = step->kind != STEP_XID_EVENT && node.schedule.log != LOG_UNREADABLE;
    raise_xid(step, fault);
}

/*
 * The driver resets no GPU that is open, so the operator kills what holds it. Only a reboot brings
 * back one that has vanished.
 */
static void reset_gpu(unsigned gpu, enum step_kind how)
{
    if (fault_of(gpu, STEP_VANISHED) != NULL)
        return;
    workers_kill();
    disturb_until(loop.now_ns + node.schedule.init_ns);
    FOR_EACH_FAULT(fault)
    fault->is_cured |= fault->gpu == gpu;
    node.reset_ns[gpu] = loop.now_ns;
    oracle.last_cure[gpu] = how;
}

static void hold_all(enum hold hold)
{
    FOR_EACH_GPU(gpu, run.engine)
        engine_hold(gpu, hold, "root");
}

static void reset_and_resume(evutil_socket_t fd, short what, void *context)
{
    TRACE("GPU %u is reset, and the release ends", run.released_gpu);
    reset_gpu(run.released_gpu, STEP_RELEASE_AND_RESET);
    hold_all(HOLD_NONE);
    disturb_until(loop.now_ns + node.schedule.init_ns);
}

static void release(const struct step *step)
{
    run.released_gpu = step->gpu;
    hold_all(HOLD_RELEASED);
    loop_plan(&run.resume, loop.now_ns + step->lasts_ns);
    disturb_until(loop.now_ns + step->lasts_ns);
}

static void reload_driver(const struct step *step)
{
    stop_engine(false, step->lasts_ns);
    for (unsigned gpu = 0; gpu < node.schedule.gpu_count; gpu++)
        reset_gpu(gpu, STEP_RELOAD_DRIVER);
    kernel_log_write("NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.1");
}

/* It ends Xids. What the GPU still shows stays a fault, whatever an operator says. */
static void clear(const struct step *step)
{
    struct buffer error = {0};
    int64_t read_until_ns = loop.now_ns - MOMENT_NS;
    bool has_read_log =
        max_i64(node.engine_started_ns, loop.engine_stopped_until_ns) < read_until_ns;

    if (health_clear(run.engine, gpu_bus_ids[step->gpu], "root", &error) > 0) {
        oracle.last_cure[step->gpu] = STEP_CLEAR;
        FOR_EACH_FAULT(fault)
        {
            if (fault->gpu != step->gpu || !is_xid(fault->kind))
                continue;
            fault->is_cured = true;
            fault->is_excused |=
                fault->events_under_way == 0 && has_read_log && fault->at_ns < read_until_ns;
        }
    }
    buffer_free(&error);
}

static void pause_processes(const struct step *step)
{
    int64_t until_ns = loop.now_ns + step->lasts_ns;
    struct process *process;

    if (step->kind != STEP_PAUSE_WORKERS && run.engine != NULL)
        loop.engine_stopped_until_ns = max_i64(loop.engine_stopped_until_ns, until_ns);
    /* Which of them runs first afterwards is a matter of chance. */
    LIST_FOREACH(process, &processes, siblings) {
        int64_t lag_ns = (int64_t)random_below(&node.schedule, 100 * MS) - 30 * MS;
        if (step->kind != STEP_PAUSE_ENGINE)
            process->stopped_until_ns = max_i64(process->stopped_until_ns, until_ns + lag_ns);
    }
    disturb_until(until_ns + node.schedule.init_ns);
    if (step->kind == STEP_PAUSE_MACHINE && run.engine != NULL)
        run_for(step->lasts_ns);
}

static void take_step(const struct step *step)
{
    bool engine_answers = run.engine != NULL && loop.now_ns >= loop.engine_stopped_until_ns;

    TRACE("%s: GPU %u, %" PRId64 ", for %.3f s", step_kinds[step->kind].name, step->gpu,
          step->amount, to_seconds(step->lasts_ns));
    oracle.has_happened[step->kind] = true;
    switch (step->kind) {
    case STEP_HARMLESS_XID:
        raise_xid(step, NULL);
        break;
    case STEP_RESET:
        reset_gpu(step->gpu, STEP_RESET);
        break;
    case STEP_RELEASE_AND_RESET:
        if (engine_answers)
            release(step);
        break;
    case STEP_RELOAD_DRIVER:
        reload_driver(step);
        break;
    case STEP_REBOOT:
        reboot(step);
        break;
    case STEP_CLEAR:
        if (engine_answers)
            clear(step);
        break;
    case STEP_RESTART:
    case STEP_KILL:
        stop_engine(step->kind == STEP_KILL, step->lasts_ns);
        break;
    case STEP_PAUSE_ENGINE:
    case STEP_PAUSE_WORKERS:
    case STEP_PAUSE_MACHINE:
        pause_processes(step);
        break;
    case STEP_SLOW_CALLS:
        node.slow_call_ns = step->amount;
        node.slow_until_ns = loop.now_ns + step->lasts_ns;
        disturb_until(node.slow_until_ns + step->amount);
        break;
    case STEP_WALL_JUMP:
        loop.wall_offset_ns += step->amount;
        break;
    case STEP_KILL_WORKER:
        if (!LIST_EMPTY(&processes))
            process_end(LIST_FIRST(&processes), SIGKILL);
        break;
    case STEP_STRAY_CRASH:
        node.next_call_crashes = true;
        break;
    case STEP_DRIVER_CRASHES:
        node.crashes_until_ns = loop.now_ns + step->lasts_ns;
        disturb_until(node.crashes_until_ns);
        break;
    case STEP_DRIVER_HANGS:
        node.hangs_until_ns = max_i64(node.hangs_until_ns, loop.now_ns + step->lasts_ns);
        disturb_until(node.hangs_until_ns);
        break;
    default:
        add_fault(step);
    }
    check();
}

static void await_healing(void)
{
    int64_t until_ns = loop.now_ns + LONGEST_HEALING_NS;

    while (oracle_awaited_gpu() != NO_GPU && oracle.violation[0] == '\0') {
        if (loop.now_ns > until_ns)
            snprintf(oracle.violation, sizeof(oracle.violation),
                     "sound GPU %u is not well again after ten minutes", oracle_awaited_gpu());
        run_for(SECOND);
    }
}

/* Boots the schedule's node. Its engine starts once the loop runs. */
static void run_begin(const struct schedule *schedule, bool is_traced)
{
    node = (struct node){.schedule = *schedule, .is_traced = is_traced};
    memset(&oracle, 0, sizeof(oracle));
    disk_wipe();
    run.start = (struct event){start_engine, NULL, -1};
    run.resume = (struct event){reset_and_resume, NULL, -1, &loop.engine_stopped_until_ns};
    loop.now_ns = links.last_token = 0;
    loop.wall_offset_ns = 20000 * DAY;
    TRACE("%u GPUs, log form %d, lock scope %d, PCI bus %d, nvmlInit takes %.3f s",
          schedule->gpu_count, schedule->log, schedule->lock, schedule->shows_pci_bus,
          to_seconds(schedule->init_ns));
    stop_engine(true, 0);
    boot(0);
}

static void run_end(void)
{
    stop_engine(true, 0);
    loop_cancel(&run.start);
}

/* Leaves the outcome in `oracle`, and the time of a violation in loop.now_ns. */
static inline void run_schedule(uint64_t seed, bool is_traced)
{
    const struct schedule *schedule = &node.schedule;
    struct schedule drawn;

    schedule_make(&drawn, seed);
    run_begin(&drawn, is_traced);
    loop.now_ns += random_span(&node.schedule, SECOND, 30 * DAY);
    for (size_t i = 0; i < schedule->step_count && oracle.violation[0] == '\0'; i++) {
        run_for(schedule->steps[i].after_ns);
        if (oracle.violation[0] == '\0')
            take_step(&schedule->steps[i]);
    }
    run_for(schedule->tail_ns);
    await_healing();
    run_end();
}
