// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/runtimes.h"

#include "libop/runtime/readers.h"

static op_must_check struct op_error *install(void *data, uint32_t tgid,
					      const struct op_recipe *recipe)
{
	struct op_source *source = *(struct op_source **)data;

	return source && source->ops->set_recipe ? source->ops->set_recipe(source, tgid, recipe) :
						   NULL;
}

struct op_error *op_collect_runtimes(const struct op_source_config *config,
				     struct op_source **source, struct op_runtimes **out)
{
	*out = NULL;
	if (!config->depth || !config->settings)
		return NULL;

	const struct op_runtime_reader *const *readers =
		op_runtime_readers_of(config->settings->runtimes, config->settings->go_stacks);

	if (!readers)
		return NULL;
	return op_runtimes_create(
		&(struct op_runtimes_config){ .readers = readers,
					      .notices = config->lasting_notices ?: config->notices,
					      .install = install,
					      .data = source },
		out);
}

void op_find_runtimes(struct op_runtimes *runtimes, struct op_process *process, uint64_t start,
		      uint64_t end)
{
	const struct op_address_space *latest =
		process->later.from ? &process->later.space : &process->space;

	if (!runtimes)
		return;
	op_address_space_each_in(mapping, latest, start, end)
		op_runtimes_notice(runtimes, &process->runtimes, process->tgid, mapping);
}
