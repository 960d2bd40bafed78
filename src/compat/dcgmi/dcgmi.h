/* The program that runs under the name dcgmi. See docs/reference/dcgmi.md. */
#pragma once

int dcgmi_main(int count, char **arguments);
