#include "sources/nvidia/nvml/busy_cycle.h"

#include "base/clock.h"
#include "base/util.h"

#define USUAL_CPU_NS (4 * MS)
#define LEAST_SPIN_NS (2 * MS)
/* The GPU's clock and ours drift apart. */
#define BELIEF_NS (300 * SECOND)

static size_t slot_of(int64_t at_ns)
{
    return (size_t)(at_ns / MS % BUSY_CYCLE_MS);
}

int64_t busy_cycle_wait_ns(struct busy_cycle *cycle, int64_t now_ns)
{
    for (int64_t at_ns = now_ns; at_ns <= now_ns + BUSY_LONGEST_MS * MS; at_ns += MS) {
        if (cycle->believed_until_ns[slot_of(at_ns)] <= now_ns) {
            cycle->has_waited |= at_ns > now_ns;
            return at_ns - now_ns;
        }
    }
    return 0;
}

void busy_cycle_learn(struct busy_cycle *cycle, int64_t called_ns, int64_t cpu_ns)
{
    if (cycle->least_cpu_ns == 0 || cpu_ns < cycle->least_cpu_ns)
        cycle->least_cpu_ns = cpu_ns;
    /* At an interval of whole cycles, every call meets the same point until one has waited. */
    int64_t usual_ns =
        cycle->has_waited ? cycle->least_cpu_ns : min_i64(cycle->least_cpu_ns, USUAL_CPU_NS);
    int64_t spun_ns = cpu_ns - usual_ns;

    if (spun_ns < LEAST_SPIN_NS || spun_ns > BUSY_LONGEST_MS * MS)
        return;
    for (int64_t at_ns = called_ns; at_ns < called_ns + spun_ns; at_ns += MS)
        cycle->believed_until_ns[slot_of(at_ns)] = called_ns + BELIEF_NS;
}
