/* What faults do to the samples that PM sampling decodes. */
#pragma once

#include "samplers.h"

sampler_forward pm_samples_forward;
