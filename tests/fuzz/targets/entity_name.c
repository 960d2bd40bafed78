/* The name of an entity, as in dcgmi's lists. */
#include "fuzz.h"
#include "model/entity.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(xcalloc(size + 1, 1), data, size), printed[ENTITY_TEXT_SIZE];
    struct entity_ref ref, again;

    if (entity_ref_parse(text, &ref)) {
        REQUIRE(ref.kind < ENTITY_KIND_COUNT && ref.id <= INT32_MAX);
        REQUIRE(entity_ref_parse(entity_ref_format(ref, printed), &again));
        REQUIRE(entity_ref_equal(ref, again));
    }
    free(text);
    return 0;
}
