#include "analysis/kernels/throughput.h"

#include <string.h>

/* Dense operations in one cycle of one SM's tensor pipes; 0 where there is no sound figure. */
static const struct {
    const char *chip;
    double flops[FORMAT_COUNT];
} chips[] = {
    /* Measured with matrix products on an H200. For int8, cycles gave half as much again as was
       true. */
    {"GH100",
     {[FORMAT_16_BIT] = 4096, [FORMAT_TF32] = 2048, [FORMAT_FP8] = 8192, [FORMAT_FP64] = 256}},
    /* The A100's rated 312, 156 and 19.5 TFLOP/s, over 108 SMs at 1.41 GHz. */
    {"GA100", {[FORMAT_16_BIT] = 2048, [FORMAT_TF32] = 1024, [FORMAT_FP64] = 128}},
};

/* An input's format comes before an output's: an FP8 product often writes bf16. */
static const struct {
    enum tensor_format format;
    const char *words[8];
} signs[] = {
    {FORMAT_FP8, {"e4m3", "e5m2", "fp8", "_qqt", "_qqh", "_qqs"}},
    {FORMAT_INTEGER, {"int8", "i8i8", "_s8_", "imma", "i16832", "i8816"}},
    {FORMAT_TF32, {"tf32", "tfloat32", "_sss_", "s1688gemm_1", "s1688gemm_2", "s1688gemm_6"}},
    {FORMAT_FP64, {"f64", "dgemm", "d884", "dmma"}},
    {FORMAT_16_BIT, {"f16", "fp16", "bfloat16", "half", "h16816", "_tst_", "_hsh_"}},
};

enum tensor_format number_format_of(const char *kernel_name)
{
    for (size_t i = 0; i < ARRAY_LEN(signs); i++) {
        for (const char *const *word = signs[i].words; *word != NULL; word++) {
            if (strcasestr(kernel_name, *word) != NULL)
                return signs[i].format;
        }
    }
    return FORMAT_UNKNOWN;
}

const char *number_format_name(enum tensor_format format)
{
    static const char *const names[FORMAT_COUNT] = {"16-bit", "16-bit", "tf32",
                                                    "fp8",    "fp64",   "integer"};

    return names[format];
}

struct throughput throughput_of(const struct run_input *input, enum tensor_format format,
                                double tensor, double sm_clock_hz, double dram)
{
    double peak_bytes = input->peak_bytes_per_s > 0 ? input->peak_bytes_per_s : NAN, flops = 0;
    struct throughput result = {format, NAN, NAN, dram * peak_bytes, peak_bytes, NULL};

    for (size_t i = 0; i < ARRAY_LEN(chips); i++) {
        if (strcmp(chips[i].chip, input->chip) == 0)
            flops = chips[i].flops[format == FORMAT_UNKNOWN ? FORMAT_16_BIT : format];
    }
    if (isnan(tensor))
        result.why_no_flops = "the tensor pipes' activity is not known";
    else if (!(sm_clock_hz > 0) || input->sm_count <= 0)
        result.why_no_flops = "the capture has no count of the SMs' cycles";
    else if (flops == 0)
        result.why_no_flops = "the work of a tensor cycle is not known for this chip and format";
    else
        result.peak_flops_per_s = flops * (double)input->sm_count * sm_clock_hz;
    result.flops_per_s = tensor * result.peak_flops_per_s;
    return result;
}
