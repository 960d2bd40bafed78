/* An engine whose loop never runs, with two GPUs. A test gives it layouts and values itself. */
#pragma once

#include "base/clock.h"
#include "base/log.h"
#include "engine/internal.h"
#include "engine/launcher.h"
#include "unit.h"

#include <event2/event.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static struct event_base *loop;
static struct launcher launcher;
static int launcher_end;
static struct engine *engine;

/* The second GPU instance is split between two compute instances. */
static const struct layout split_layout = {
    .known = true,
    .mig_on = true,
    .capacity = 7,
    .count = 2,
    .instances = {{9, "MIG-a", "1g.10gb"}, {2, "MIG-b", "3g.40gb"}},
    .compute_instances = {3,
                          {{2, 0, "MIG-b", "1c.3g.40gb"},
                           {2, 2, "MIG-c", "2c.3g.40gb"},
                           {9, 0, "MIG-a", "1g.10gb"}}}};

static int start_engine(void **state)
{
    int pair[2];

    log_configure(LEVEL_ERROR + 1, false);
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, pair), 0);
    launcher.fd = pair[0];
    launcher_end = pair[1];
    loop = event_base_new();
    engine = engine_new(loop, &launcher, &(struct engine_settings){.monitor.use_gpm = true});
    for (unsigned id = 0; id < 2; id++) {
        engine->gpus[id] = gpu_new(engine, id, id);
        snprintf(engine->gpus[id]->monitor.identity.uuid, VALUE_TEXT_SIZE, "GPU-%u", id);
    }
    return 0;
}

static int stop_engine(void **state)
{
    while (!LIST_EMPTY(&engine->watches))
        watch_free(LIST_FIRST(&engine->watches));
    engine_free(engine);
    event_base_free(loop);
    close(launcher.fd);
    close(launcher_end);
    return 0;
}

static const struct entity *named(const char *name)
{
    struct entity_ref ref;

    assert_true(entity_ref_parse(name, &ref));
    return engine_entity(engine, ref);
}
