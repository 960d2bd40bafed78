/* Kernels' names, for people. */
#pragma once

#include "base/arena.h"

/* `name` itself, if it is not a C++ symbol or cannot be demangled within the limit. */
const char *name_demangled(const char *name, struct arena *arena);

/*
 * A demangled name without its result, namespaces and parameters. Of its template arguments only
 * the one that names an operation stays, as in "vectorized_elementwise<FillFunctor>".
 * `full_name` is what name_demangled gave for `name`.
 */
const char *name_shortened(const char *name, const char *full_name, struct arena *arena);
