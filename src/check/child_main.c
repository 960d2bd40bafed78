/* The child's side: it takes one order, reports its progress, answers and exits. */
#include "check/check.h"
#include "check/child.h"
#include "sources/nvidia/abi/cuda.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define PROGRESS_EVERY_NS (50 * MS)

static void tell(const struct child_message *message, int flags)
{
    if (send(STDIN_FILENO, message, sizeof(*message), MSG_NOSIGNAL | flags) < 0 && errno != EAGAIN)
        _exit(1);
}

struct progress_sender {
    int64_t told_ns;
    bool awaits_release;
};

/* A parent that is held up must not hold up the load, which is being timed. */
static bool report_progress(void *context, double done)
{
    struct progress_sender *sender = context;
    int64_t now_ns = clock_now_ns();

    if (now_ns - sender->told_ns >= PROGRESS_EVERY_NS) {
        sender->told_ns = now_ns;
        tell(&(struct child_message){.kind = CHILD_PROGRESSED, .done = done}, MSG_DONTWAIT);
    }
    return sender->awaits_release && recv(STDIN_FILENO, &(char){0}, 1, MSG_DONTWAIT) != 0;
}

static enum status run_load(struct load_device *device, const struct child_order *order,
                            struct load_outcome *out)
{
    const struct check_flips *flips = &order->flips;
    const struct sm_flip sm = {flips->sm.known, (unsigned)flips->sm.value, flips->pipe};
    const struct memory_request memory = {
        .thorough = order->test == CHECK_PATTERNS,
        .duration_ns = order->duration_ns,
        .flip = {flips->offset.known, flips->bit, (uint64_t)flips->offset.value}};
    const struct copy_request copies = {.duration_ns = order->duration_ns};

    switch (order->test) {
    case CHECK_ARITHMETIC:
        return load_test_arithmetic(device, &(struct arithmetic_request){order->duration_ns, sm},
                                    &out->arithmetic, &out->why);
    case CHECK_SUSTAINED:
        return load_test_sustained(device, &(struct sustained_request){order->duration_ns, sm},
                                   &out->sustained, &out->why);
    case CHECK_PCIE:
        return load_test_pcie(device, &copies, &out->copies, &out->why);
    case CHECK_PEER:
        return load_test_peer(device, order->peer_uuid, &copies, &out->copies, &out->why);
    default:
        return load_test_memory(device, &memory, &out->memory, &out->why);
    }
}

static enum status carry_out(const struct child_order *order, struct load_outcome *out)
{
    static struct load_device device; /* what it holds is in use until the process ends */
    static struct progress_sender sender;
    int version;

    if (order->test == CHECK_SOFTWARE)
        return cuda_load(&version, &out->why);
    enum status status = load_device_open(&device, order->uuid, &out->why);
    if (status != STATUS_OK)
        return status;
    tell(&(struct child_message){.kind = CHILD_OPENED}, 0);
    sender.awaits_release = order->awaits_release;
    device.progress = (struct load_progress){report_progress, &sender};
    out->device = device.facts;
    return run_load(&device, order, out);
}

int check_child_main(int count, char **arguments)
{
    struct child_message answer = {.kind = CHILD_ANSWERED};
    struct child_order order;
    char more;

    /* The order was sent before we started. The end of the socket shows a parent already gone. */
    if (count != 1 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
        recv(STDIN_FILENO, &order, sizeof(order), MSG_DONTWAIT) != sizeof(order) ||
        recv(STDIN_FILENO, &more, 1, MSG_DONTWAIT) >= 0) {
        fprintf(stderr, "%s: only `warpgauge check` runs this\n", arguments[0]);
        return 1;
    }
    prctl(PR_SET_NAME, "wg-check");
    enum status status = carry_out(&order, &answer.outcome);
    if (status == STATUS_OK)
        answer.outcome.why = (struct reason){.status = STATUS_OK};
    tell(&answer, 0);
    return 0;
}
