#include "check/judge/request.h"

#include "base/clock.h"

void check_request_level(struct check_request *request, unsigned level)
{
    request->tests = CHECK_BIT(CHECK_SOFTWARE);
    if (level >= 2)
        request->tests |= CHECK_BIT(CHECK_MEMORY) | CHECK_BIT(CHECK_ARITHMETIC) |
                          CHECK_BIT(CHECK_PCIE) | CHECK_BIT(CHECK_PEER) | CHECK_BIT(CHECK_NVLINK);
    if (level >= 3)
        request->tests |= CHECK_BIT(CHECK_SUSTAINED);
    if (level >= 4) {
        request->tests |= CHECK_BIT(CHECK_PATTERNS);
        request->duration_ns[CHECK_SUSTAINED] = 600 * SECOND;
        request->duration_ns[CHECK_PATTERNS] = 300 * SECOND;
    }
}

int64_t check_duration_ns(const struct check_request *request, enum check_test test)
{
    if (request->duration_ns[test] != 0)
        return request->duration_ns[test];
    return test == CHECK_SUSTAINED ? 60 * SECOND : 0;
}
