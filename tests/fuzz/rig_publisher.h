/* The metrics page and the status of the rig's engine. */
#pragma once

#include "engine_rig.h"
#include "http/server.h"
#include "rpc/server/live.h"

static const char counters_text[] =
    "DCGM_FI_DEV_GPU_UTIL\nDCGM_FI_DEV_POWER_USAGE\nDCGM_FI_DEV_FB_USED\nDCGM_FI_DEV_XID_ERRORS\n"
    "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION\nDCGM_FI_DRIVER_VERSION, label, help\n"
    "DCGM_FI_PROF_GR_ENGINE_ACTIVE\nDCGM_FI_PROF_DRAM_ACTIVE\nDCGM_FI_PROF_PCIE_TX_BYTES\n"
    "DCGM_EXP_CLOCK_EVENTS_COUNT\nDCGM_EXP_XID_ERRORS_COUNT\nDCGM_EXP_GPU_HEALTH_STATUS\n"
    "DCGM_EXP_P2P_STATUS\n";

static void check_outputs(struct publisher *publisher)
{
    struct http_response page = {0}, status = {0};

    publisher_answer(publisher, PART_METRICS, &page);
    require_sound_page(http_body_text(page.body));
    publisher_answer(publisher, PART_STATUS, &status);
    REQUIRE(http_body_text(status.body)[0] == '{');
    http_body_release(page.body);
    http_body_release(status.body);
}

static struct publisher *open_publisher(struct rig *rig)
{
    const struct serve_options options = {.interval_ns = SECOND,
                                          .devices = {.kind = 'f'},
                                          .hostname_label = "Hostname",
                                          .xid_window_ns = 60 * SECOND,
                                          .clock_events_window_ns = 60 * SECOND,
                                          .jobs_from_cgroups = true,
                                          .process_metrics = 4,
                                          .process_names = NAMES_SHOW};
    struct buffer error = {0};
    struct counters *counters = counters_parse(counters_text, strlen(counters_text), "", &error);

    REQUIRE(counters != NULL);
    return live_publisher_new(control_server_shared(rig->server), &options, counters);
}
