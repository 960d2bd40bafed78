/* The engine under the name and flags of nv-hostengine. */
#pragma once

int hostengine_main(int count, char **arguments);
