/*
 * What an engine on another host could answer libdcgm.so.4. The first byte picks a call. The engine
 * echoes each request, changed by the next 64 bytes, and the rest of the input follows the struct.
 */
#include "compat/libdcgm/session.h"
#include "fuzz.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CHANGES = 16,
    GREETINGS = 2,
    MOST_REPLIES = 12,
};

struct __attribute__((packed)) reply_change {
    uint32_t place : 23; /* from the frame's start, or from the end */
    uint32_t is_from_end : 1;
    uint8_t value;
};

struct false_engine {
    int fd;
    struct reply_change changes[CHANGES];
    const uint8_t *rest;
    size_t rest_size;
};

static void *answer(void *argument)
{
    static uint8_t message[sizeof(struct wire_frame) + WIRE_MAX_BODY_BYTES];
    const struct false_engine *engine = argument;
    struct wire_frame frame;

    for (int turn = 0; turn < MOST_REPLIES; turn++) {
        if (recv(engine->fd, &frame, sizeof(frame), MSG_WAITALL) != sizeof(frame))
            break;
        REQUIRE(frame.magic == WIRE_MAGIC && frame.length <= WIRE_MAX_BODY_BYTES);
        recv(engine->fd, message + sizeof(frame), (size_t)frame.length, MSG_WAITALL);
        size_t size = sizeof(frame) + (size_t)frame.length;
        size_t rest_size = turn < GREETINGS ? 0 : engine->rest_size;
        frame.length += (int32_t)rest_size;
        memcpy(message, &frame, sizeof(frame));
        for (size_t i = 0; i < CHANGES && turn >= GREETINGS; i++) {
            size_t at = engine->changes[i].place % size;
            if (at > 0)
                message[engine->changes[i].is_from_end ? size - at : at] = engine->changes[i].value;
        }
        send(engine->fd, message, size, MSG_NOSIGNAL);
        send(engine->fd, engine->rest, rest_size, MSG_NOSIGNAL);
        /* After a changed frame, the library may rightly wait for more. */
        if (memcmp(message, &frame, sizeof(frame)) != 0)
            break;
    }
    close(engine->fd);
    return NULL;
}

static int32_t look(dcgm_field_entity_group_t kind, uint32_t id, dcgmFieldValue_v1 *value,
                    int32_t count, void *data)
{
    REQUIRE(count == 1);
    REQUIRE(value->fieldType != DCGM_FT_STRING || strlen(value->value.str) < DCGM_MAX_STR_LENGTH);
    return 0;
}

/* Of exactly that size, so that ASan sees a byte too many. */
static void *with_version(void **kept, uint32_t version, size_t count)
{
    size_t size = version & 0xffffff;

    *kept = xcalloc(count, size);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)*kept + i * size, &version, sizeof(version));
    return *kept;
}
#define OUT(name, count) with_version(&out, dcgm##name, count)

static void call(dcgmHandle_t handle, unsigned which)
{
    static const uint16_t fields[] = {150, 54};
    uint32_t ids[DCGM_MAX_NUM_DEVICES];
    int32_t count = 2;
    uint64_t chosen;
    int64_t cursor;
    void *out = NULL;

    switch (which % 12) {
    case 0:
        dcgmGetLatestValuesForFields(handle, 0, fields, 2, OUT(FieldValue_version1, 2));
        break;
    case 1:
        dcgmGetValuesSince_v2(handle, 0, 0, 0, &cursor, look, NULL);
        break;
    case 2:
        dcgmGetMultipleValuesForField(handle, 0, 150, &count, 0, 0, DCGM_ORDER_ASCENDING,
                                      OUT(FieldValue_version1, 2));
        break;
    case 3:
        dcgmGetFieldSummary(handle, &(dcgmFieldSummaryRequest_v1){dcgmFieldSummaryRequest_version1,
                                                                  150, .summaryTypeMask = 127});
        break;
    case 4:
        dcgmGetDeviceAttributes(handle, 0, OUT(DeviceAttributes_version3, 1));
        break;
    case 5:
        dcgmConfigGet(handle, 0, DCGM_CONFIG_CURRENT_STATE, 2, OUT(Config_version2, 2), 0);
        break;
    case 6:
        dcgmGetDeviceTopology(handle, 0, OUT(DeviceTopology_version1, 1));
        dcgmGetGroupTopology(handle, 0, &(dcgmGroupTopology_v2){dcgmGroupTopology_version2});
        break;
    case 7:
        dcgmSelectGpusByTopology(handle, 0, 2, &chosen, DCGM_TOPO_HINT_F_IGNOREHEALTH);
        break;
    case 8:
        dcgmGetAllDevices(handle, ids, &count);
        count = DCGM_MAX_NUM_DEVICES;
        dcgmGetEntityGroupEntities(handle, DCGM_FE_GPU, ids, &count, 0);
        break;
    case 9:
        dcgmPolicyGet(handle, 0, 2, OUT(Policy_version1, 2), 0);
        break;
    case 10:
        dcgmRunDiagnostic(handle, 0, DCGM_DIAG_LVL_SHORT, OUT(DiagResponse_version8, 1));
        break;
    default:
        dcgmGetLatestValues_v2(handle, 0, 0, look, NULL);
    }
    free(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct false_engine engine = {0};
    const size_t head_size = 1 + sizeof(engine.changes);
    struct dcgm_session *session;
    dcgmHandle_t handle;
    pthread_t thread;
    int pair[2];

    if (size < head_size || size > 2 * MIB)
        return 0;
    memcpy(engine.changes, data + 1, sizeof(engine.changes));
    engine.rest = data + head_size;
    engine.rest_size = size - head_size;
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    engine.fd = pair[1];
    REQUIRE(pthread_create(&thread, NULL, answer, &engine) == 0);
    REQUIRE(dcgmInit() == 0 && session_open(pair[0], false, NEVER, &session) == 0 &&
            session_publish(session, false, &handle) == 0);
    call(handle, data[0]);
    dcgmShutdown();
    pthread_join(thread, NULL);
    return 0;
}
