/* A worker process: the only kind that loads a vendor library on the engine's behalf. */
#pragma once

#include "model/messages.h"

int worker_main(int count, char **arguments);
