// SPDX-License-Identifier: GPL-2.0-or-later
/* The driver's parser of probe bundles. What it accepts must be safe to walk. */
#include <stdint.h>
#include <stdlib.h>

#include "module/bundle.c" /* NOLINT(bugprone-suspicious-include) */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static volatile uint64_t sum;

static void walk(const struct op_bundle *b)
{
	const struct op_bundle_offset *offset = b->offsets;
	sum = strlen(b->strings + b->head->application);

	for (uint32_t i = 0; i < b->head->n_kernel; i++)
		if (strlen(b->strings + b->kernel[i].function) > OP_BUNDLE_MAX_NAME)
			abort();
	for (uint32_t i = 0; i < b->head->n_libraries; i++) {
		sum += strlen(b->strings + b->libraries[i].name);
		if (b->strings[b->libraries[i].path] != '/')
			abort();
		for (uint32_t k = 0; k < b->libraries[i].n_offsets; k++)
			sum += offset++->offset;
	}
	if (offset != b->offsets + b->head->n_offsets)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	void *aligned = malloc(size ?: 1);
	struct op_bundle_fault fault;
	struct op_bundle bundle;

	if (aligned && !op_bundle_parse(memcpy(aligned, data, size), size, &bundle, &fault))
		walk(&bundle);
	free(aligned);
	return 0;
}
