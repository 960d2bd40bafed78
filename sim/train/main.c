/* A training job for the simulated driver, which `warpgauge profile --simulate` runs by default. */
#include "base/buffer.h"
#include "base/clock.h"
#include "sources/nvidia/abi/cuda.h"
#include "sources/nvidia/abi/nvtx.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define START_UP_NS (300 * MS)
#define BATCH_BYTES (32 * MIB)

enum {
    STEPS = 40,
    LAYERS = 3,
    BLOCKS = 1056,
    THREADS = 256
};

enum train_kernel {
    NORM,
    MATMUL,
    ATTENTION,
    GELU,
    LOSS,
    MATMUL_BACKWARD,
    ATTENTION_BACKWARD,
    ADAM,
    KERNEL_COUNT
};

static const struct {
    const char *name, *description;
} kernels[KERNEL_COUNT] = {
    [NORM] = {"_ZN5model10layer_normIfEEvPT_", "us 70 sm 0.93 tensor 0 dram 0.74"},
    [MATMUL] = {"gemm_bf16_256x128", "us 2310 sm 0.95 tensor 0.89 dram 0.21"},
    [ATTENTION] = {"_ZN5model9attentionILi64EEEvPf", "us 940 sm 0.96 tensor 0.52 dram 0.09"},
    [GELU] = {"_ZN5model4geluEPf", "us 330 sm 0.98 tensor 0 dram 0.88"},
    [LOSS] = {"_ZN5model11reduce_lossEPf", "us 410 sm 0.008 tensor 0 dram 0.002"},
    [MATMUL_BACKWARD] = {"gemm_bf16_128x256_backward", "us 4470 sm 0.94 tensor 0.85 dram 0.26"},
    [ATTENTION_BACKWARD] = {"_ZN5model18attention_backwardILi64EEEvPf",
                            "us 2050 sm 0.97 tensor 0.41 dram 0.12"},
    [ADAM] = {"_ZN5model4adamEPf", "us 1830 sm 0.97 tensor 0 dram 0.83"},
};

static struct cuda_kernel *functions[KERNEL_COUNT];
static int (*push)(const char *text), (*pop)(void);

static void must(int result)
{
    struct reason why;

    if (cuda_check(result, &why) == STATUS_OK)
        return;
    fprintf(stderr, "train: %s\n", why.text);
    exit(1);
}

static int get_table(int module, nvtx_function ****table, unsigned *count)
{
    static nvtx_function **plain[NVTX_POP + 1] = {
        [NVTX_PUSH] = (nvtx_function **)&push, [NVTX_POP] = (nvtx_function **)&pop};

    *table = plain;
    *count = ARRAY_LEN(plain);
    return module == NVTX_MODULE_PLAIN;
}

static const void *get_exports(uint32_t table)
{
    static const struct nvtx_callbacks callbacks = {sizeof(callbacks), get_table};

    return table == NVTX_TABLE_OF_CALLBACKS ? &callbacks : NULL;
}

/* What NVTX's header does in a real program. */
static void start_nvtx(void)
{
    const char *path = getenv("NVTX_INJECTION64_PATH");
    void *tool = path != NULL ? dlopen(path, RTLD_LAZY) : NULL;
    void *symbol = tool != NULL ? dlsym(tool, "InitializeInjectionNvtx2") : NULL;
    int (*initialize)(nvtx_get_exports *);

    memcpy(&initialize, &symbol, sizeof(initialize));
    if (initialize != NULL)
        initialize(get_exports);
}

static void load_kernels(void)
{
    struct buffer text = {0};
    struct cuda_module *module = NULL;

    buffer_add(&text, ".target sm_30\n");
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        buffer_printf(&text, ".entry %s( // %s graph 0\n", kernels[i].name, kernels[i].description);
    must(CUDA(cuModuleLoadData, (&module, text.data)));
    buffer_free(&text);
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        must(CUDA(cuModuleGetFunction, (&functions[i], module, kernels[i].name)));
}

/* Launches the kernels from `first` to `last`, so many times over. */
static void run_part(const char *range, enum train_kernel first, enum train_kernel last,
                     unsigned times)
{
    void *no_parameters[1] = {0};

    if (push != NULL)
        push(range);
    for (unsigned i = 0; i < times * (last - first + 1); i++)
        must(CUDA(cuLaunchKernel, (functions[first + i % (last - first + 1)], BLOCKS, 1, 1, THREADS,
                                   1, 1, 0, NULL, no_parameters, NULL)));
    if (pop != NULL)
        pop();
}

int main(void)
{
    struct cuda_context *context;
    struct cuda_event *done = NULL;
    struct reason why;
    uint64_t batch = 0;
    int version;

    if (cuda_load(&version, &why) != STATUS_OK ||
        cuda_check(CUDA(cuInit, (0)), &why) != STATUS_OK ||
        cuda_enter_device(0, &context, &why) != STATUS_OK) {
        fprintf(stderr, "train: %s\n", why.text);
        return 1;
    }
    start_nvtx();
    load_kernels();
    must(CUDA(cuEventCreate, (&done, 0)));
    must(CUDA(cuMemAlloc_v2, (&batch, BATCH_BYTES)));
    void *data = xcalloc(BATCH_BYTES, 1);
    clock_sleep_ns(START_UP_NS);
    for (int step = 0; step < STEPS; step++) {
        must(CUDA(cuMemcpyHtoDAsync_v2, (batch, data, BATCH_BYTES, NULL)));
        run_part("forward", NORM, GELU, LAYERS);
        run_part("loss", LOSS, LOSS, 1);
        run_part("backward", MATMUL_BACKWARD, ATTENTION_BACKWARD, LAYERS);
        run_part("optimizer", ADAM, ADAM, 1);
        must(CUDA(cuEventSynchronize, (done)));
    }
    must(CUDA(cuDevicePrimaryCtxRelease_v2, (0)));
    free(data);
    printf("trained for %d steps\n", STEPS);
    return 0;
}
