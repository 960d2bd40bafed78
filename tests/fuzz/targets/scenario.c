/* A scenario, with its loads, MIG layouts and faults, made into a world. */
#include "tool/scenario.h"
#include "base/clock.h"
#include "inject/fault_slots.h"
#include "surroundings.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/stat.h>

static void check_timeline(const struct timeline *timeline, int64_t start_ns)
{
    struct quantities level = timeline_level(timeline, start_ns + 86400 * SECOND);
    struct quantities total = timeline_total(timeline, start_ns + 86400 * SECOND);

    for (size_t q = 0; q < QUANTITY_COUNT; q++)
        REQUIRE(level.of[q] >= 0 && total.of[q] >= 0 && isfinite(total.of[q]));
}

static void check_gpus(const struct world *world)
{
    REQUIRE(world->gpu_count <= MAX_GPUS);
    for (const struct gpu *gpu = world->gpus; gpu < world->gpus + world->gpu_count; gpu++) {
        unsigned slices = 0;
        REQUIRE(gpu->profile < profile_count && gpu->process_count <= MAX_PROCESSES);
        check_timeline(&gpu->timeline, world->start_ns);
        for (size_t i = 0; i < MIG_SLICES && gpu->instances[i].birth != 0; i++) {
            check_timeline(&gpu->instances[i].timeline, world->start_ns);
            slices += gpu->instances[i].slices;
        }
        REQUIRE(slices <= MIG_SLICES && (gpu->mig_on || slices == 0));
    }
}

static void check_faults(int fd, int64_t start_ns)
{
    struct buffer error = {0};
    struct fault_table *table = fault_table_map(fd, &error);
    struct fault_entry entry;

    for (size_t cursor = 0; fault_table_next(table, &cursor, &entry);) {
        REQUIRE(entry.fault.kind < FAULT_KIND_COUNT && entry.fault.until < UNTIL_COUNT);
        REQUIRE(start_ns <= entry.fault.begin_ns && entry.fault.begin_ns <= entry.fault.end_ns);
    }
    fault_table_unmap(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int scenario_fd = memfd_create("scenario", 0), world_fd = memfd_create("world", 0);
    char scenario_path[32], world_path[32];
    struct listener listener;
    struct stat file;

    snprintf(scenario_path, sizeof(scenario_path), "/proc/self/fd/%d", scenario_fd);
    snprintf(world_path, sizeof(world_path), "/proc/self/fd/%d", world_fd);
    write_file(scenario_path, data, size);
    listen_begin(&listener);
    struct world *world = scenario_prepare(scenario_path, world_path);
    listen_end(&listener, world != NULL);
    REQUIRE(fstat(world_fd, &file) == 0 && (file.st_size > 0) == (world != NULL));
    if (world != NULL) {
        check_gpus(world);
        check_faults(world_fd, world->start_ns);
    }
    world_unmap(world);
    close(scenario_fd);
    close(world_fd);
    return 0;
}
