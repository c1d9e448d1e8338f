/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Parses a probe as the user writes it: WHERE:FUNCTION, WHERE:FUNCTION+OFFSET or WHERE:0xADDRESS.
 *
 * Limits: OFFSET has at most 32 bits and ADDRESS 64. The text may have any length, and is copied
 * once.
 */
#ifndef OP_PROBE_SPEC_H
#define OP_PROBE_SPEC_H

#include <stdint.h>

#include "libop/base/error.h"

enum op_probe_place {
	OP_PROBE_IN_KERNEL,
	OP_PROBE_IN_PATH,
	OP_PROBE_IN_LIBRARY
};

struct op_probe_spec {
	enum op_probe_place place;
	char *where; /* owns the bytes of @function too */
	const char *function; /* a name or a glob; NULL if @offset is an address */
	uint64_t offset;
};

/* Deinit @spec after a failure too. */
op_must_check struct op_error *op_probe_spec_parse(const char *text, struct op_probe_spec *spec);
void op_probe_spec_deinit(struct op_probe_spec *spec);

/* Checks @text, and gives a copy to free() that means the same in any working directory. */
op_must_check struct op_error *op_probe_spec_absolute(const char *text, char **out);
/* Demangles a probed function's name, keeping any offset. Returns a string to free(), or NULL. */
char *op_probe_demangle(const char *name);

#endif
