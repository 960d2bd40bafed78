/* The paths between GPUs, the CPUs near them, and their NVLinks. Each is read from the driver now.
 */
#include "model/topology.h"
#include "compat/wire/groups.h"
#include "compat/wire/handlers.h"
#include "compat/wire/live.h"

#include <string.h>

enum {
    FIELD_PEERS = 64,
    FIELD_FIRST_AFFINITY = 70,
    AFFINITY_WORDS = 4,
};

/* Every GPU is read, since a link to a switch reaches only those that are on it too. */
static int read_all(struct wire_call *call, const uint16_t *ids, size_t count,
                    int (*then)(struct wire_call *call, bool late))
{
    const struct field **fields = arena_alloc(&call->arena, count, sizeof(const struct field *));
    entity_refs gpus = {0};

    for (size_t i = 0; i < count; i++)
        fields[i] = field_by_id(ids[i]);
    *ARRAY_ADD(&call->arena, &gpus) = (struct entity_ref){ENTITY_GPU, ENTITY_EVERY};
    wire_live_start(call, &gpus, fields, count);
    return wire_wait(call, then, WIRE_READ_PATIENCE_NS);
}

static struct reading read_of(struct wire_call *call, unsigned gpu, size_t position)
{
    const struct entity *entity = engine_entity(call->engine, (struct entity_ref){ENTITY_GPU, gpu});

    return entity != NULL ? wire_live_read(call, entity, position)
                          : reading_absent(reason_of(STATUS_UNSUPPORTED, "it is a fake GPU"));
}

static struct link_ends ends_of(struct wire_call *call, unsigned gpu)
{
    struct reading reading = read_of(call, gpu, 0);

    return topology_links(reading.status == STATUS_OK ? reading.value.text : "");
}

/* A path that neither GPU can tell is 0. */
static struct wire_pair pair_of(struct wire_call *call, unsigned a, unsigned b)
{
    struct link_ends of_a = ends_of(call, a), of_b = ends_of(call, b);
    struct wire_pair pair = {a, b, topology_links_to(&of_a, b, &of_b),
                             topology_links_to(&of_b, a, &of_a), 0};
    struct reading paths = read_of(call, a, 1);
    enum pci_path path =
        paths.status == STATUS_OK ? topology_path(paths.value.text, b) : PATH_UNKNOWN;

    if (path != PATH_UNKNOWN)
        pair.path = (uint64_t)DCGM_TOPOLOGY_BOARD << path;
    if (pair.links_a_to_b != 0)
        pair.path |= (uint64_t)DCGM_TOPOLOGY_NVLINK1
                     << (__builtin_popcountll(pair.links_a_to_b) - 1);
    return pair;
}

static void add_pair(struct wire_call *call, struct wire_pair pair)
{
    struct wire_topology *body = call->body;
    struct wire_topology_v1 *old = call->body;

    if (call->command == WIRE_TOPOLOGY)
        body->pairs[body->count++] = pair;
    else
        old->pairs[old->count++] =
            (struct wire_pair_v1){pair.gpu_a, pair.gpu_b, (uint32_t)pair.links_a_to_b,
                                  (uint32_t)pair.links_b_to_a, (uint32_t)pair.path};
}

/* One GPU that cannot be read must not keep a client from the others. */
static int finish_topology(struct wire_call *call, bool late)
{
    uint32_t gpus;
    bool has_any = false;

    if (!late && !wire_live_is_ready(call))
        return DCGM_ST_PENDING;
    int status = wire_group_gpus(call, ((struct wire_topology_v1 *)call->body)->group, &gpus);
    for (uint32_t rest = gpus; rest != 0; rest &= rest - 1)
        has_any |= read_of(call, (unsigned)__builtin_ctz(rest), 1).status == STATUS_OK;
    if (status != DCGM_ST_OK || !has_any)
        return status != DCGM_ST_OK ? status : DCGM_ST_NOT_SUPPORTED;
    for (; gpus != 0; gpus &= gpus - 1) {
        for (uint32_t peers = gpus & (gpus - 1); peers != 0; peers &= peers - 1)
            add_pair(call,
                     pair_of(call, (unsigned)__builtin_ctz(gpus), (unsigned)__builtin_ctz(peers)));
    }
    return DCGM_ST_OK;
}

int wire_handle_topology(struct wire_call *call)
{
    struct wire_topology *body = call->body;
    struct wire_topology_v1 *old = call->body;

    if (call->command == WIRE_TOPOLOGY) {
        body->version = WIRE_PAIRS_VERSION_2;
        body->count = 0;
    } else {
        old->version = WIRE_PAIRS_VERSION_1;
        old->count = 0;
    }
    return read_all(call, (uint16_t[]){FIELD_LINK_ENDS, FIELD_PCI_PATHS}, 2, finish_topology);
}

/* A GPU whose CPUs cannot be read is left out. */
static int finish_affinity(struct wire_call *call, bool late)
{
    struct wire_affinity *body = call->body;
    uint32_t gpus;

    if (!late && !wire_live_is_ready(call))
        return DCGM_ST_PENDING;
    int status = wire_group_gpus(call, body->group, &gpus);
    for (body->count = 0; gpus != 0; gpus &= gpus - 1) {
        unsigned gpu = (unsigned)__builtin_ctz(gpus);
        uint64_t cpus[DCGM_AFFINITY_BITMASK_ARRAY_SIZE] = {0};
        bool is_known = true;
        for (size_t word = 0; word < AFFINITY_WORDS; word++) {
            struct reading reading = read_of(call, gpu, word);
            is_known &= reading.status == STATUS_OK;
            cpus[word] = (uint64_t)reading.value.integer;
        }
        if (!is_known)
            continue;
        body->gpus[body->count].gpu = gpu;
        memcpy(body->gpus[body->count++].cpus, cpus, sizeof(cpus));
    }
    return status == DCGM_ST_OK && body->count == 0 ? DCGM_ST_NOT_SUPPORTED : status;
}

int wire_handle_affinity(struct wire_call *call)
{
    uint16_t ids[AFFINITY_WORDS];

    for (unsigned word = 0; word < AFFINITY_WORDS; word++)
        ids[word] = (uint16_t)(FIELD_FIRST_AFFINITY + word);
    return read_all(call, ids, AFFINITY_WORDS, finish_affinity);
}

/* DCGM has no state for unknown. The links of a GPU that cannot be read are absent, never up. */
static void write_links(struct wire_call *call, unsigned gpu, dcgmNvLinkLinkState_t *states,
                        size_t count)
{
    struct link_ends ends = ends_of(call, gpu);
    struct reading mig = read_of(call, gpu, 1);
    /* MIG mode turns a GPU's links off. */
    dcgmNvLinkLinkState_t down = mig.status == STATUS_OK && mig.value.integer == 1
                                     ? DcgmNvLinkLinkStateDisabled
                                     : DcgmNvLinkLinkStateDown;

    for (size_t link = 0; link < count; link++)
        states[link] = link >= MAX_LINKS || ends.of[link] == LINK_ABSENT
                           ? DcgmNvLinkLinkStateNotSupported
                       : ends.of[link] == LINK_DOWN ? down
                                                    : DcgmNvLinkLinkStateUp;
}

static int finish_links(struct wire_call *call, bool late)
{
    dcgmNvLinkStatus_v5 *links = &((struct wire_links *)call->body)->links;
    dcgmNvLinkStatus_v4 *old = &((struct wire_links_v3 *)call->body)->links;
    uint32_t gpus, count = 0;

    if (!late && !wire_live_is_ready(call))
        return DCGM_ST_PENDING;
    wire_group_gpus(call, DCGM_GROUP_ALL_GPUS, &gpus);
    for (; gpus != 0; gpus &= gpus - 1, count++) {
        unsigned gpu = (unsigned)__builtin_ctz(gpus);
        if (call->command == WIRE_LINKS) {
            links->gpus[count].entityId = gpu;
            write_links(call, gpu, links->gpus[count].linkState, ARRAY_LEN(links->gpus->linkState));
        } else {
            old->gpus[count].entityId = gpu;
            write_links(call, gpu, old->gpus[count].linkState, ARRAY_LEN(old->gpus->linkState));
        }
    }
    if (call->command == WIRE_LINKS) {
        links->numGpus = count;
        links->numNvSwitches = 0;
    } else {
        old->numGpus = count;
        old->numNvSwitches = 0;
    }
    return DCGM_ST_OK;
}

int wire_handle_links(struct wire_call *call)
{
    uint32_t version = ((struct wire_links_v3 *)call->body)->links.version;

    if (version !=
        (call->command == WIRE_LINKS ? dcgmNvLinkStatus_version5 : dcgmNvLinkStatus_version4))
        return DCGM_ST_VER_MISMATCH;
    return read_all(call, (uint16_t[]){FIELD_LINK_ENDS, FIELD_MIG_MODE}, 2, finish_links);
}

static dcgmNvLinkGpuP2PStatus_t peer_status(const struct reading *peers, unsigned peer)
{
    if (peers->status == STATUS_OK && ((uint64_t)peers->value.integer >> peer & 1) != 0)
        return DcgmNvLinkP2pStatusOK;
    return peers->status == STATUS_OK || peers->status == STATUS_UNSUPPORTED
               ? DcgmNvLinkP2pStatusNotSupported
               : DcgmNvLinkP2pStatusUnknown;
}

static int finish_peer_links(struct wire_call *call, bool late)
{
    dcgmNvLinkP2PStatus_v1 *links = &((struct wire_peer_links *)call->body)->links;
    uint32_t gpus;

    if (!late && !wire_live_is_ready(call))
        return DCGM_ST_PENDING;
    wire_group_gpus(call, DCGM_GROUP_ALL_GPUS, &gpus);
    for (links->numGpus = 0; gpus != 0; gpus &= gpus - 1) {
        dcgmNvLinkGpuLinkP2PStatus_v1 *out = &links->gpus[links->numGpus++];
        out->entityId = (unsigned)__builtin_ctz(gpus);
        struct reading peers = read_of(call, out->entityId, 0);
        for (unsigned peer = 0; peer < DCGM_MAX_NUM_DEVICES; peer++)
            out->linkStatus[peer] = peer_status(&peers, peer);
    }
    return DCGM_ST_OK;
}

int wire_handle_peer_links(struct wire_call *call)
{
    if (((struct wire_peer_links *)call->body)->links.version != dcgmNvLinkP2PStatus_version1)
        return DCGM_ST_VER_MISMATCH;
    return read_all(call, (uint16_t[]){FIELD_PEERS}, 1, finish_peer_links);
}
