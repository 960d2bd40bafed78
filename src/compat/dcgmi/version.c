#include "compat/dcgmi/version.h"

#include "compat/dcgmi/remote.h"

#include <sys/utsname.h>
#include <unistd.h>

/* A build records no date, commit or branch. */
static void print_block(const char *whose, const char *version)
{
    struct utsname system = {0};

    uname(&system);
    printf("%s build info:\nVersion : %s\nBuild ID : warpgauge\nBuild Date : N/A\n"
           "Build Type : N/A\nCommit ID : N/A\nBranch Name : N/A\nCPU Arch : %s\n"
           "Build Platform : N/A\nCRC : N/A\n",
           whose, version, system.machine);
}

int print_versions(void)
{
    struct client client;
    struct rpc_reply reply = {0};

    print_block("Local", WARPGAUGE_VERSION);
    if (client_connect(&client, NULL) == CLIENT_CONNECTED &&
        client_call(&client, &(struct rpc_request){.command = RPC_STATUS}, &reply,
                    CLIENT_TIMEOUT_NS)) {
        putchar('\n');
        print_block("Hostengine", reply.status->warpgauge);
    } else {
        remark("%s", client.error);
    }
    rpc_reply_free(&reply);
    client_close(&client);
    return OUTCOME_OK;
}

int print_interface_version(void)
{
    puts("dcgmi  version: " DCGM_INTERFACE_VERSION);
    if (isatty(STDERR_FILENO))
        remark("this is warpgauge " WARPGAUGE_VERSION ", which has the interface of that DCGM");
    return OUTCOME_OK;
}
