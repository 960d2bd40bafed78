/* Connecting to an engine by its address. */
#include "base/socket.h"
#include "base/tcp.h"
#include "compat/libdcgm/session.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/vm_sockets.h>

#define USUAL_PATIENCE_NS (5 * SECOND)
#define BETWEEN_ATTEMPTS_NS (50 * MS)

struct connect_target {
    dcgmConnectionType_t type;
    const char *path;
    struct tcp_address tcp;
    struct sockaddr_vm vsock;
};

/* CID or CID:PORT. */
static bool parse_vsock(const char *text, struct sockaddr_vm *out)
{
    size_t length = strcspn(text, ":");
    int64_t cid, port = DCGM_HE_PORT_NUMBER;
    char digits[16];

    if (length >= sizeof(digits))
        return false;
    text_copy(digits, length + 1, text);
    if (!parse_integer(digits, 0, UINT32_MAX, &cid) ||
        (text[length] != '\0' && !parse_integer(text + length + 1, 1, UINT32_MAX, &port)))
        return false;
    *out = (struct sockaddr_vm){
        .svm_family = AF_VSOCK, .svm_cid = (unsigned)cid, .svm_port = (unsigned)port};
    return true;
}

static bool parse_target(const char *text, dcgmConnectionType_t type, struct connect_target *out)
{
    *out = (struct connect_target){.type = type, .path = text};
    if (type == DcgmConnectionTypeDomainSocket)
        return socket_address(text, &(struct sockaddr_un){0});
    if (type == DcgmConnectionTypeVsock)
        return parse_vsock(text, &out->vsock);
    return tcp_address_parse(text, DCGM_HE_PORT_NUMBER, &out->tcp);
}

static int attempt(const struct connect_target *target, int64_t deadline_ns)
{
    const char *problem;

    if (target->type == DcgmConnectionTypeDomainSocket)
        return unix_connect(target->path);
    if (target->type == DcgmConnectionTypeTcp)
        return tcp_connect(&target->tcp, deadline_ns, &problem);
    int fd = socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&target->vsock, sizeof(target->vsock)) == 0)
        return fd;
    close(fd);
    return -1;
}

static dcgmReturn_t connect_to(const char *address, dcgmConnectionType_t type, bool persists,
                               uint32_t timeout_ms, dcgmHandle_t *handle)
{
    int64_t deadline_ns = clock_now_ns() + (timeout_ms != 0 ? timeout_ms * MS : USUAL_PATIENCE_NS);
    struct connect_target target;
    struct dcgm_session *session;
    int fd;

    if (address == NULL || handle == NULL || !parse_target(address, type, &target))
        return DCGM_ST_BADPARAM;
    if (!sessions_are_allowed())
        return DCGM_ST_UNINITIALIZED;
    while ((fd = attempt(&target, deadline_ns)) < 0) {
        if (clock_now_ns() >= deadline_ns)
            return DCGM_ST_CONNECTION_NOT_VALID;
        clock_sleep_ns(BETWEEN_ATTEMPTS_NS);
    }
    dcgmReturn_t result =
        session_open(fd, persists, clock_now_ns() + WIRE_CALL_TIMEOUT_NS, &session);
    return result == DCGM_ST_OK ? session_publish(session, false, handle) : result;
}

dcgmReturn_t dcgmConnect(const char *ipAddress, dcgmHandle_t *handle)
{
    return connect_to(ipAddress, DcgmConnectionTypeTcp, false, 0, handle);
}

dcgmReturn_t dcgmConnect_v2(const char *ipAddress, const dcgmConnectV2Params_v2 *connectParams,
                            dcgmHandle_t *handle)
{
    dcgmConnectV2Params_v2 params = {0};
    dcgmReturn_t result = check_version(connectParams, dcgmConnectV2Params_version2);

    if (result == DCGM_ST_OK)
        params = *connectParams;
    else if (check_version(connectParams, dcgmConnectV2Params_version1) == DCGM_ST_OK)
        memcpy(&params, connectParams, sizeof(dcgmConnectV2Params_v1));
    else
        return result;
    return connect_to(ipAddress,
                      params.addressIsUnixSocket ? DcgmConnectionTypeDomainSocket
                                                 : DcgmConnectionTypeTcp,
                      params.persistAfterDisconnect != 0, params.timeoutMs, handle);
}

dcgmReturn_t dcgmConnect_v3(const char *connectionString,
                            const dcgmConnectV3Params_v1 *connectParams, dcgmHandle_t *handle)
{
    static const char *const prefixes[] = {[DcgmConnectionTypeDomainSocket] =
                                               DCGM_UNIX_SOCKET_PREFIX,
                                           [DcgmConnectionTypeTcp] = DCGM_TCP_SOCKET_PREFIX,
                                           [DcgmConnectionTypeVsock] = DCGM_VSOCK_SOCKET_PREFIX};
    dcgmReturn_t result = check_version(connectParams, dcgmConnectV3Params_version1);
    dcgmConnectionType_t type = DcgmConnectionTypeTcp;
    const char *address = connectionString;

    if (result != DCGM_ST_OK || address == NULL)
        return result != DCGM_ST_OK ? result : DCGM_ST_BADPARAM;
    for (unsigned i = 0; i < ARRAY_LEN(prefixes); i++) {
        if (strncasecmp(connectionString, prefixes[i], strlen(prefixes[i])) == 0) {
            type = i;
            address += strlen(prefixes[i]);
        }
    }
    return connect_to(address, type, connectParams->persistAfterDisconnect != 0,
                      connectParams->timeoutMs, handle);
}

/* Clients call it on their way out whatever has happened before, and with the embedded handle. */
dcgmReturn_t dcgmDisconnect(dcgmHandle_t handle)
{
    if (id_of(handle) != DCGM_EMBEDDED_HANDLE)
        session_close_by_handle(handle);
    return DCGM_ST_OK;
}
