/* From the YAML text of a web configuration to its values. */
#pragma once

#include "http/secure/web_config.h"

/* An unknown or repeated key is a mistake. *config may be partly filled on failure. */
bool web_config_read_yaml(const struct buffer *text, struct web_config *config,
                          struct buffer *error);
