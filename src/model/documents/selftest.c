#include "model/documents/selftest.h"

const char *result_name(enum result result)
{
    static const char *const names[] = {[RESULT_SKIPPED] = "skipped",
                                        [RESULT_PASS] = "pass",
                                        [RESULT_ERROR] = "error",
                                        [RESULT_FAIL] = "fail"};

    return names[result];
}
