/* The limits on a worker's replies, through its socket. */
#include "engine/worker_link.h"

#include "base/socket.h"
#include "unit.h"

#include <event2/event.h>
#include <math.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct {
    struct reply reply;
    char excess[8];
} sent;
static struct reply taken;
static int accepted;

static void keep(struct worker *worker, const struct reply *reply, int64_t now_ns)
{
    accepted = reply != NULL;
    if (reply != NULL)
        taken = *reply;
}

static bool is_accepted(size_t size)
{
    struct event_base *loop = event_base_new();
    struct worker worker = {.kind = WORKER_NVML};
    struct order order = {0};
    int pair[2], fds[MESSAGE_MAX_FDS];

    accepted = -1;
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
    assert_true(worker_link_spawn(&worker, loop, &(struct launcher){.fd = pair[0]}, "", keep));
    assert_int_equal(message_receive(pair[1], &order, sizeof(order), fds), sizeof(order));
    assert_int_equal(send(fds[0], &sent, size, 0), size);
    event_base_loop(loop, EVLOOP_ONCE);
    worker_link_free(&worker);
    event_base_free(loop);
    for (size_t i = 0; i < 2; i++) {
        close(pair[i]);
        close(fds[i]);
    }
    assert_int_not_equal(accepted, -1);
    return accepted == 1;
}

static struct reply *fullest(void)
{
    sent.reply = (struct reply){.kind = REPLY_DONE,
                                .lane = LANE_COUNT - 1,
                                .why.status = STATUS_OK,
                                .xid_count = REPLY_MAX_XIDS,
                                .processes.count = MAX_LISTED_PROCESSES,
                                .layout.count = MAX_INSTANCES,
                                .count = REPLY_MAX_MEASUREMENTS};
    for (size_t i = 0; i < MAX_INSTANCES; i++)
        TEXT_COPY(sent.reply.layout.instances[i].uuid, "MIG-1");
    return &sent.reply;
}

static void the_size_must_be_exact(void **state)
{
    size_t size = reply_size(fullest());

    assert_true(is_accepted(size));
    assert_false(is_accepted(size - 1));
    assert_false(is_accepted(size + 1));
    assert_false(is_accepted(1));
}

static void one_more_of_anything_is_refused(void **state)
{
    struct reply *reply = &sent.reply;
    unsigned *counts[] = {&reply->lane, &reply->xid_count, &reply->processes.count,
                          &reply->layout.count, &reply->count};

    for (size_t i = 0; i < ARRAY_LEN(counts); i++) {
        fullest();
        (*counts[i])++;
        assert_false(is_accepted(sizeof(*reply)));
    }
}

static void a_flag_is_true_or_false_and_an_overflow_has_a_reason(void **state)
{
    struct reply *reply = &sent.reply;
    bool *flags[] = {&reply->overflow, &reply->evidence.present, &reply->evidence.flat,
                     &reply->layout.known, &reply->layout.mig_on};

    for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
        fullest()->why.status = STATUS_STALLED;
        memset(flags[i], 1, 1);
        assert_true(is_accepted(sizeof(*reply)));
        memset(flags[i], 2, 1);
        assert_false(is_accepted(sizeof(*reply)));
    }
    fullest()->overflow = true;
    assert_false(is_accepted(sizeof(*reply)));
}

static void an_impossible_number_costs_only_its_field(void **state)
{
    static const double pairs[][2] = {{-1e30, 1}, {NAN, 1}, {1e200, 1}, {1, -1}, {1, INFINITY}};
    struct reply *reply = fullest();

    for (size_t i = 0; i < ARRAY_LEN(pairs); i++)
        reply->measurements[i] = (struct measurement){
            .why.status = STATUS_OK, .value.real = pairs[i][0], .seconds = pairs[i][1]};
    assert_true(is_accepted(sizeof(*reply)));
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++)
        assert_int_equal(taken.measurements[i].why.status, i == 0 ? STATUS_OK : STATUS_IMPLAUSIBLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_size_must_be_exact),
        cmocka_unit_test(one_more_of_anything_is_refused),
        cmocka_unit_test(a_flag_is_true_or_false_and_an_overflow_has_a_reason),
        cmocka_unit_test(an_impossible_number_costs_only_its_field),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
