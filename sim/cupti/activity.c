/* Activity records. A buffer goes to whoever has the callbacks when it is done, as in the real one.
 */
#include "cupti/tracing.h"

#include <pthread.h>
#include <string.h>

enum {
    RECORD_BYTES = 216,
    STREAM = 7
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cupti_buffer_wanted *wanted;
static cupti_buffer_filled *filled;
static _Atomic uint64_t enabled; /* a bit for each kind */
static uint8_t *buffer;
static size_t size, used, dropped;

int cuptiActivityRegisterCallbacks(cupti_buffer_wanted *give, cupti_buffer_filled *take)
{
    REQUIRE(give && take, CUPTI_INVALID_PARAMETER);
    pthread_mutex_lock(&lock);
    wanted = give;
    filled = take;
    pthread_mutex_unlock(&lock);
    return CUPTI_OK;
}

int cuptiActivityEnable(int kind)
{
    REQUIRE(kind > 0 && kind < 64, CUPTI_INVALID_PARAMETER);
    REQUIRE(follow_driver(), CUPTI_NOT_INITIALIZED);
    enabled |= UINT64_C(1) << kind;
    return CUPTI_OK;
}

int cuptiActivityDisable(int kind)
{
    REQUIRE(kind > 0 && kind < 64, CUPTI_INVALID_PARAMETER);
    enabled &= ~(UINT64_C(1) << kind);
    return CUPTI_OK;
}

static void hand_over(void)
{
    if (buffer != NULL && filled != NULL)
        filled(NULL, 0, buffer, size, used);
    buffer = NULL;
    size = used = 0;
}

int cuptiActivityFlushAll(uint32_t flags)
{
    REQUIRE(flags <= CUPTI_FLUSH_FORCED, CUPTI_INVALID_PARAMETER);
    pthread_mutex_lock(&lock);
    bool is_registered = filled != NULL;
    hand_over();
    pthread_mutex_unlock(&lock);
    return is_registered ? CUPTI_OK : CUPTI_INVALID_OPERATION;
}

int cuptiActivityGetNextRecord(uint8_t *records, size_t bytes, struct cupti_record **record)
{
    REQUIRE(records && record, CUPTI_INVALID_PARAMETER);
    uint8_t *next = *record != NULL ? (uint8_t *)*record + RECORD_BYTES : records;
    REQUIRE((size_t)(next - records) + RECORD_BYTES <= bytes, CUPTI_MAX_LIMIT_REACHED);
    *record = (void *)next;
    return CUPTI_OK;
}

int cuptiActivityGetNumDroppedRecords(struct cuda_context *context, uint32_t stream, size_t *count)
{
    REQUIRE(count && !context && stream == 0, CUPTI_INVALID_PARAMETER);
    pthread_mutex_lock(&lock);
    *count = dropped;
    dropped = 0;
    pthread_mutex_unlock(&lock);
    return CUPTI_OK;
}

static void store(uint32_t kind, const void *record, size_t bytes)
{
    size_t most_records;

    if (!(enabled >> kind & 1))
        return;
    pthread_mutex_lock(&lock);
    if (used + RECORD_BYTES > size && wanted != NULL) {
        hand_over();
        wanted(&buffer, &size, &most_records);
    }
    if (buffer != NULL && used + RECORD_BYTES <= size) {
        memcpy(buffer + used, record, bytes);
        used += RECORD_BYTES;
    } else {
        dropped++;
    }
    pthread_mutex_unlock(&lock);
}

#define STORE(type, activity, ...)                                                      \
    store(activity,                                                                     \
          &(struct type){.kind = (activity),                                            \
                         .start_ns = (uint64_t)task->start_ns,                          \
                         .end_ns = (uint64_t)(task->start_ns + task->work.duration_ns), \
                         .device = observer_device(task->context),                      \
                         .stream = STREAM,                                              \
                         .correlation = task->correlation,                              \
                         .graph = task->graph,                                          \
                         __VA_ARGS__},                                                  \
          sizeof(struct type))

void activity_take(const struct task *task)
{
    if (task->kind == TASK_KERNEL)
        STORE(cupti_kernel_record, CUPTI_ACTIVITY_KERNEL, .name = task->name,
              .grid_x = (int32_t)task->amount, .grid_y = 1, .grid_z = 1);
    else if (task->kind == TASK_COPY_TO_PEER)
        STORE(cupti_peer_copy_record, CUPTI_ACTIVITY_PEER_COPY, .bytes = task->amount);
    else
        STORE(cupti_copy_record, CUPTI_ACTIVITY_COPY, .bytes = task->amount,
              .direction =
                  task->kind == TASK_COPY_TO_GPU ? CUPTI_COPY_TO_DEVICE : CUPTI_COPY_TO_HOST);
}
