/* A GPU's `information` file under /proc/driver/nvidia/gpus. */
#include "base/buffer.h"
#include "services/health/pci_bus.h"
#include "surroundings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    struct buffer known = {0};
    int minor = INT32_MIN;
    enum bus_state state = pci_bus_parse_information(text, &minor);

    REQUIRE(state == BUS_GIVEN ||
            (state == BUS_ELSEWHERE && strstr(text, "GPU Excluded:") != NULL));
    REQUIRE(minor >= -1 && minor <= UINT8_MAX);
    REQUIRE(minor == -1 || strstr(text, "Device Minor:") != NULL);

    /* Nothing that follows them changes what these lines say. */
    buffer_printf(&known, "Device Minor: \t %zu\nGPU Excluded:\t %s\n%s", size % 256,
                  size % 2 == 1 ? "Yes" : "No", text);
    state = pci_bus_parse_information(known.data, &minor);
    REQUIRE(state == (size % 2 == 1 ? BUS_ELSEWHERE : BUS_GIVEN) && minor == (int)(size % 256));
    buffer_free(&known);
    free(text);
    return 0;
}
