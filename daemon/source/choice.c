// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/choice.h"

#include "libop/base/descriptors.h"
#include "libop/driver/driver.h"

static op_must_check struct op_error *open_bpf(struct op_source_config *config,
					       struct op_source **out)
{
#ifdef OP_HAVE_BPF
	return op_bpf_source_create(config, out);
#else
	return op_error_new(ENOTSUP, "build it with clang and libbpf, or use --source=perf",
			    "this build has no bpf source");
#endif
}

/* For a few threads the perf source takes fewer descriptors, and so may fit where this does not. */
static op_must_check struct op_error *try_bpf(struct op_source_config *config,
					      struct op_source **out)
{
	OP_TRY(open_bpf(config, out));
	if (op_descriptors_count().spare >= OP_SPARE_DESCRIPTORS_MIN)
		return NULL;
	(*out)->ops->destroy(*out);
	*out = NULL;
	return op_error_new(EMFILE, NULL, "the limit on open files is too low");
}

static op_must_check struct op_error *
open_best(struct op_source_config *config, struct op_source **out, struct op_error **passed_over)
{
	if (op_driver_loaded()) {
		struct op_error *err = op_module_source_create(config, out);

		/* If the driver refuses a setting, the user must correct it: do not fall back. */
		if (!err || err->code == EINVAL)
			return err;
		if (err->code == EPERM || err->code == EACCES)
			op_error_destroy(err);
		else
			op_warn(config->notices, op_error_wrap(err, "not using the driver"));
	}
	if (!geteuid()) {
		*passed_over = try_bpf(config, out);
		if (!*passed_over)
			return NULL;
	}
	return op_perf_source_create(config, out);
}

struct op_error *op_source_open(struct op_source_config *config, struct op_source **out,
				struct op_error **passed_over)
{
	switch (config->settings->source) {
	case OP_SOURCE_MODULE:
		return op_module_source_create(config, out);
	case OP_SOURCE_BPF:
		return open_bpf(config, out);
	case OP_SOURCE_PERF:
		return op_perf_source_create(config, out);
	default:
		return open_best(config, out, passed_over);
	}
}
