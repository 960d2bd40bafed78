/*
 * Kernels that say what they do, for programs that are to be profiled. The line of the entry is
 *   .entry NAME( // us 120 sm 0.95 tensor 0.8 dram 0.2 graph 0
 */
#pragma once

#include "cuda/observer.h"

/* Takes the text after the bracket. False if it is no such description. */
bool described_kernel(const char *text, struct task *out);
