/* Feeds the named files to a fuzz target once each, so that findings stay tests with any compiler.
 */
#include "base/buffer.h"
#include "fuzz.h"

#include <string.h>

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        struct buffer file = {0};
        REQUIRE(buffer_read_file(&file, paths[i], 1 << 24) == 0);
        /* An exact copy, so that AddressSanitizer sees a read past the end. */
        uint8_t *data = malloc(file.length > 0 ? file.length : 1);
        REQUIRE(data != NULL);
        memcpy(data, file.data, file.length);
        fprintf(stderr, "%s\n", paths[i]);
        LLVMFuzzerTestOneInput(data, file.length);
        free(data);
        buffer_free(&file);
    }
    printf("replayed %d\n", count - 1);
    return 0;
}
