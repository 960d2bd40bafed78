/* dcgm-exporter's YAML file, in each of its three schemas. */
#pragma once

#include "config/serve_options.h"

/*
 * Reads options->config_file into the flags of a parsed line, where neither they nor their
 * variables were given, and into the options. On a mistake, `errors` gets a line for each.
 */
bool config_file_read(struct command_line *line, struct serve_options *options,
                      struct buffer *errors);
