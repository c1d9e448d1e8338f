// SPDX-License-Identifier: GPL-2.0-or-later
/* Ruby exports little of its VM, so the rest is found through the code of what it does export. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "libop/runtime/ruby/ruby.h"

#define VERSIONS "use Ruby 3.1 to 4.0, or a later oprof"

static op_must_check struct op_error *find_version(struct op_exports *file,
						   struct op_ruby_layout *layout)
{
	int32_t api[2];
	char name[32];

	if (!op_exports_read(file, op_exports_address(file, "ruby_api_version"), api, sizeof(api)))
		return op_error_new(ENOTSUP, VERSIONS, "its version was not found");
	snprintf(name, sizeof(name), "%d.%d", api[0], api[1]);
	for (layout->version = op_ruby_versions; layout->version->name; layout->version++)
		if (!strcmp(layout->version->name, name))
			return NULL;
	return op_error_new(ENOTSUP, VERSIONS, "its version, %s, is not known", name);
}

static struct op_references callees_of(struct op_exports *file, uint64_t address,
				       struct op_native_function *function,
				       struct op_references *data)
{
	struct op_references callees = { 0 };

	if (op_native_function_at(file, address, function))
		op_native_references(file, function, &callees,
				     data ?: &(struct op_references){ 0 });
	return callees;
}

/* vm_exec() is the function that calls the loop. */
static bool try_vm_exec(struct op_exports *file, uint64_t address, struct op_ruby_layout *layout)
{
	struct op_references callees = callees_of(file, address, &layout->vm_exec, NULL);

	for (uint32_t i = 0; i < callees.n; i++)
		if (op_native_function_at(file, callees.addresses[i], &layout->vm_exec_core) &&
		    op_is_threaded(&layout->vm_exec_core))
			return true;
	return false;
}

static bool find_interpreter(struct op_exports *file, struct op_ruby_layout *layout)
{
	uint64_t exported = op_exports_address(file, "rb_vm_exec");
	struct op_native_function eval;

	if (exported)
		return try_vm_exec(file, exported, layout);

	struct op_references callees =
		callees_of(file, op_exports_address(file, "rb_iseq_eval"), &eval, NULL);

	while (callees.n--)
		if (try_vm_exec(file, callees.addresses[callees.n], layout))
			return true;
	return false;
}

static bool find_symbols(struct op_exports *file, struct op_references *data)
{
	struct op_native_function function;
	struct op_references callees =
		callees_of(file, op_exports_address(file, "rb_id2str"), &function, data);

	for (uint32_t i = 0; i < callees.n; i++)
		callees_of(file, callees.addresses[i], &function, data);
	return data->n;
}

struct op_error *op_ruby_open(struct op_exports *file, void *data)
{
	struct op_ruby_layout *layout = data;

	OP_TRY(find_version(file, layout));
	OP_TRY(op_tls_find(file, "rb_current_receiver", &layout->context));
	layout->vm = op_exports_address(file, "ruby_current_vm_ptr");
	layout->zjit_entry = op_exports_address(file, "rb_zjit_entry");
	if (!find_interpreter(file, layout))
		return op_error_new(ENOTSUP, "use a stock build",
				    "its interpreter's loop was not found");
	if (!find_symbols(file, &layout->symbol_data))
		return op_error_new(ENOTSUP, "use a stock build",
				    "its table of symbols was not found");
	return NULL;
}
