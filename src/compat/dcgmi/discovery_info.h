/* dcgmi discovery -i. Both return an outcome. */
#pragma once

#include "compat/dcgmi/verb.h"

int info_check_letters(const char *letters);
int info_print(struct invocation *run);
