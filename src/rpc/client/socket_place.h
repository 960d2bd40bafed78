/* Where the control socket is when nobody names it. */
#pragma once

#include "base/util.h"

#include <sys/un.h>

#define SOCKET_VARIABLE "WARPGAUGE_SOCKET"
#define SOCKET_NONE "none"
#define SOCKET_SYSTEM_DIRECTORY "/run/warpgauge"
#define SOCKET_FILE "control.sock"

enum {
    SOCKET_PATH_SIZE = sizeof(((struct sockaddr_un *)0)->sun_path)
};

/* $XDG_RUNTIME_DIR/warpgauge, or without a usable one /tmp/warpgauge-UID. */
void socket_user_directory(char directory[SOCKET_PATH_SIZE]);

/* The folder that holds `path`, which must fit a socket's address. */
void socket_directory_of(const char *path, char directory[SOCKET_PATH_SIZE]);
