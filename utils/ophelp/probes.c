// SPDX-License-Identifier: GPL-2.0-or-later
/* ophelp --probes: lists the functions that a probe would match. */
#include "libop/base/text.h"
#include "libop/probe/set.h"
#include "libop/probe/spec.h"
#include "libop/settings/validate.h"
#include "utils/common/cli.h"
#include "utils/common/output.h"
#include "utils/ophelp/ophelp.h"

struct op_error *op_help_print_probes(struct op_settings *settings)
{
	op_cleanup(op_probe_set_deinit) struct op_probe_set set = { 0 };
	op_auto_buffer struct op_buffer b = { 0 };

	OP_TRY(op_key_validate(settings, OP_KEY_PROBES, &op_cli_notices));
	OP_TRY(op_key_validate(settings, OP_KEY_PROBE_APP, &op_cli_notices));
	OP_TRY(op_probe_set_resolve(&set, &(struct op_probe_options){
						  .specs = settings->probes.v,
						  .n_specs = settings->probes.n,
						  .scope.program = settings->probe_app,
					  }));
	op_vec_each(function, &set.functions) {
		op_auto_free char *name = op_probe_demangle(function->name);

		op_put_between(&b, "", function->file ? function->file->path : "kernel", ":");
		op_put_printable(&b, name ?: function->name, NULL);
		if (function->refused)
			op_put_format(&b, "  # left out: %s", function->refused);
		else if (function->untimed)
			op_put_format(&b, "  # counted, not timed: %s", function->untimed);
		op_put_text(&b, "\n");
	}
	return op_write_buffer(stdout, &b);
}
