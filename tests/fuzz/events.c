// SPDX-License-Identifier: GPL-2.0-or-later
/* An event with its modifiers, and the lines that sysfs has for a PMU. Each parser gets every input. */
#include <assert.h>

#include "libop/base/cleanup.h"
#include "libop/event/pmu.h"
#include "libop/event/spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What is written to the settings file must read as the same event. */
static void check_spec(const struct op_spec *spec)
{
	op_auto_buffer struct op_buffer text = { 0 };
	struct op_spec again;

	assert((spec->kernel || spec->user) && spec->precise <= OP_PRECISE_MAX);
	op_spec_put(&text, spec);
	if (op_failed(op_spec_parse(op_buffer_text(&text), true, &again)))
		abort();
	assert(!strcmp(spec->name, again.name) && !strcmp(spec->mask, again.mask));
	assert(spec->has_count == again.has_count && spec->count == again.count);
	assert(spec->kernel == again.kernel && spec->user == again.user);
	assert(spec->precise == again.precise && spec->most_precise == again.most_precise);
	assert(spec->guest == again.guest && spec->host == again.host);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *text = strndup(size ? (const char *)data : "", size);
	op_auto_vec struct op_ids cpus = { 0 };
	struct op_spec spec;
	uint64_t config;

	for (int with_count = 0; with_count < 2; with_count++)
		if (!op_failed(op_spec_parse(text, with_count, &spec)))
			check_spec(&spec);
	if (op_pmu_parse_event(text, &config))
		assert(!strchr(text, ','));
	if (!op_failed(op_ids_parse(text, &cpus)))
		assert(op_ids_has(&cpus, cpus.v[0]) && op_ids_has(&cpus, cpus.v[cpus.n - 1]));
	return 0;
}
