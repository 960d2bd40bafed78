/* warpgauge health: the node's verdict, and an operator's say in it. */
#pragma once

int health_main(int count, char **arguments);
