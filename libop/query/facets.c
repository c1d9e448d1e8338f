// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/facets.h"

#include "libop/base/text.h"

const char *op_facet_name(enum op_facet facet)
{
	static const char *const names[OP_FACETS] = { "app", "thread", "unit", "container",
						      "host" };

	return names[facet];
}

static const char *task_facet(const struct op_context *context, enum op_facet facet,
			      char label[OP_LABEL_SIZE])
{
	if (facet == OP_FACET_APP || facet == OP_FACET_THREAD)
		return facet == OP_FACET_APP ? context->app : context->comm;
	return op_label_of(context->cgroup, facet == OP_FACET_UNIT ? OP_LABEL_UNIT : OP_LABEL_CONTAINER, label) ?:
		       "";
}

const char *op_facet_of(const struct op_profile *profile, const struct op_context *context,
			enum op_facet facet, char label[OP_LABEL_SIZE])
{
	return facet == OP_FACET_HOST ? profile->origins.v[context->origin].host :
					task_facet(context, facet, label);
}

static bool reads_as(const char *name, const char *printable)
{
	op_auto_buffer struct op_buffer shown = { 0 };

	op_put_printable(&shown, name, NULL);
	return !strcmp(op_buffer_text(&shown), printable);
}

bool op_narrowing_wants_origin(const struct op_narrowing *narrowing, const struct op_origin *origin)
{
	const char *host = narrowing->facets[OP_FACET_HOST];

	return !host || reads_as(origin->host, host);
}

bool op_narrowing_wants_context(const struct op_narrowing *narrowing,
				const struct op_context *context)
{
	char label[OP_LABEL_SIZE];

	for (enum op_facet facet = 0; facet < OP_FACET_HOST; facet++) {
		const char *wanted = narrowing->facets[facet];

		if (!wanted)
			continue;

		const char *name = task_facet(context, facet, label);

		if (facet == OP_FACET_APP && !strchr(wanted, '/'))
			name = op_basename(name);
		if (!reads_as(name, wanted))
			return false;
	}
	return !narrowing->tid_plus_1 || narrowing->tid_plus_1 - 1 == context->tid;
}
