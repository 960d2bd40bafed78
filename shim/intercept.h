/* The path of every wrapped call: find its GPU, fail it or forward it, then alter the result. */
#pragma once

#include "symbols.h"

int intercept(struct call *call);
