/*
 * The binary interface of DCGM 4.x, which libdcgm.so.4 and the engine's port 5555 both speak.
 * The names and layouts are DCGM's, and a test checks each size, offset and constant.
 * Functions that only ever answer "not supported" are not declared.
 */
#pragma once

#include <dcgm/base.h>
#include <dcgm/devices.h>
#include <dcgm/diag.h>
#include <dcgm/engine.h>
#include <dcgm/errors.h>
#include <dcgm/fields.h>
#include <dcgm/groups.h>
#include <dcgm/health.h>
#include <dcgm/policy.h>
#include <dcgm/stats.h>
#include <dcgm/topology.h>
