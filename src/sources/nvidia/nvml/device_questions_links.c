/* NVLinks, the fabric that they join, and the GPU's place in a rack. */
#include "sources/nvidia/nvml/device_questions.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    STATE_FAILED = 4, /* DCGM's states, after those that it shares with NVML */
    STATE_UNKNOWN = 5,
    NOT_PROVIDED = 0xff,
};

static bool is_absent(int result)
{
    return result == NVML_NOT_SUPPORTED || result == NVML_INVALID_ARGUMENT;
}

static int link_bit(struct question in, unsigned link, uint64_t *out)
{
    int up = 0;
    int result = NVML(nvmlDeviceGetNvLinkState, (in.device, link, &up));

    *out = (uint64_t)(up != 0) << link;
    return result;
}

static int link_errors(struct question in, unsigned link, uint64_t *out)
{
    return NVML(nvmlDeviceGetNvLinkErrorCounter, (in.device, link, in.argument, out));
}

/* Adds up the links in question, leaving out those that the GPU lacks. */
static int sum_links(struct question in, int (*read)(struct question, unsigned, uint64_t *),
                     struct device_answer *answer)
{
    uint64_t *sum = answer->parts;
    int overall = NVML_NOT_SUPPORTED;

    for (int link = 0; link < MAX_LINKS; link++) {
        uint64_t value = 0;
        if (in.link != ALL_LINKS && in.link != link)
            continue;
        if (clock_now_ns() >= in.give_up_ns) {
            answer->given_up = true;
            return NVML_NO_DATA;
        }
        int result = read(in, (unsigned)link, &value);
        if (is_absent(result))
            continue;
        if (result != NVML_OK)
            return result;
        *sum = value > UINT64_MAX - *sum ? UINT64_MAX : *sum + value;
        overall = NVML_OK;
    }
    return overall;
}

int ask_links_up(struct question in, struct device_answer *answer)
{
    return sum_links(in, link_bit, answer);
}

int ask_link_errors(struct question in, struct device_answer *answer)
{
    return sum_links(in, link_errors, answer);
}

static void format_uuid(const unsigned char bytes[16], char text[VALUE_TEXT_SIZE])
{
    for (size_t i = 0; i < 16; i++) {
        bool dash = i == 4 || i == 6 || i == 8 || i == 10;
        text += snprintf(text, sizeof("-00"), "%s%02x", dash ? "-" : "", bytes[i]);
    }
}

static unsigned fabric_state(const struct nvml_fabric *fabric)
{
    if (fabric->state > NVML_FABRIC_COMPLETED)
        return STATE_UNKNOWN;
    if (fabric->state == NVML_FABRIC_COMPLETED && fabric->result != NVML_OK)
        return STATE_FAILED;
    return fabric->state;
}

int ask_fabric(struct question in, struct device_answer *answer)
{
    static const struct reason absent =
        FIXED_REASON(STATUS_UNSUPPORTED, LAYER_CHIP, "this GPU is not part of an NVLink fabric");
    static const struct reason joining = FIXED_REASON(
        STATUS_PENDING, LAYER_DRIVER, "the GPU has not finished joining the NVLink fabric");
    struct nvml_fabric fabric = {.version = NVML_FABRIC_V3_VERSION};
    int result = NVML(nvmlDeviceGetGpuFabricInfoV, (in.device, &fabric));

    if (result == NVML_ARGUMENT_VERSION_MISMATCH || result == NVML_INVALID_ARGUMENT) {
        fabric = (struct nvml_fabric){.version = NVML_FABRIC_V2_VERSION};
        result = NVML(nvmlDeviceGetGpuFabricInfoV, (in.device, &fabric));
        answer->missing[FABRIC_SUMMARY] = &driver_too_old;
    }
    format_uuid(fabric.cluster, answer->texts[FABRIC_CLUSTER]);
    answer->parts[FABRIC_STATE] = fabric_state(&fabric);
    answer->parts[FABRIC_RESULT] = (uint64_t)fabric.result;
    answer->parts[FABRIC_CLIQUE] = fabric.clique;
    answer->parts[FABRIC_HEALTH] = fabric.health;
    answer->parts[FABRIC_SUMMARY] = fabric.summary;
    if (fabric.state == NVML_FABRIC_ABSENT) {
        answer->missing[FABRIC_RESULT] = &absent;
    } else if (fabric.state != NVML_FABRIC_COMPLETED) {
        answer->missing[FABRIC_RESULT] = &joining;
        answer->missing[FABRIC_CLUSTER] = &joining;
        answer->missing[FABRIC_CLIQUE] = &joining;
    }
    return result;
}

int ask_platform(struct question in, struct device_answer *answer)
{
    static const struct reason not_provided =
        FIXED_REASON(STATUS_UNSUPPORTED, LAYER_CHIP, "the platform does not provide this field");
    struct nvml_platform platform = {.version = NVML_PLATFORM_VERSION};
    int result = NVML(nvmlDeviceGetPlatformInfo, (in.device, &platform));
    uint64_t guid;

    memcpy(&guid, platform.guid, sizeof(guid));
    snprintf(answer->texts[PLATFORM_GUID], VALUE_TEXT_SIZE, "0x%016" PRIx64, guid);
    memcpy(answer->texts[PLATFORM_CHASSIS], platform.chassis, sizeof(platform.chassis));
    answer->parts[PLATFORM_SLOT] = platform.slot;
    answer->parts[PLATFORM_TRAY] = platform.tray;
    answer->parts[PLATFORM_HOST] = platform.host;
    answer->parts[PLATFORM_PEER_TYPE] = platform.peer_type;
    answer->parts[PLATFORM_MODULE] = platform.module;
    if (platform.chassis[0] == NOT_PROVIDED)
        answer->missing[PLATFORM_CHASSIS] = &not_provided;
    if (platform.slot == NOT_PROVIDED)
        answer->missing[PLATFORM_SLOT] = &not_provided;
    if (platform.tray == NOT_PROVIDED)
        answer->missing[PLATFORM_TRAY] = &not_provided;
    return result;
}
