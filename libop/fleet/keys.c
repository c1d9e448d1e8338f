// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/keys.h"

uint64_t op_fleet_image_key(const struct op_ident *ident)
{
	uint64_t key = op_key_text(op_key_number(ident->kind, ident->machine), ident->path);

	if (ident->kind == OP_IMAGE_RUNTIME)
		return key;
	key = ident->id_size ? XXH3_64bits_withSeed(ident->id, ident->id_size, key) :
			       op_key_number(key, ident->mtime);
	if (op_image_kind_is_kernel(ident->kind) && ident->id_kind == OP_ID_BUILD)
		return key;
	return op_key_text(key, ident->instance ?: "");
}

uint64_t op_fleet_definition_key(uint64_t language, const struct op_function *function)
{
	return op_key_text(op_key_text(language, function->name), function->file);
}

uint64_t op_fleet_context_key(const struct op_context *context, const struct op_event *event)
{
	const char *const texts[] = { event->name,   context->app,    context->started_as,
				      context->comm, context->cgroup, context->probe };
	const uint64_t numbers[] = { event->kind,  event->count, event->unit_mask, context->tgid,
				     context->tid, context->cpu, context->end,	   context->tag };
	uint64_t key = XXH3_64bits(numbers, sizeof(numbers));

	for (size_t i = 0; i < OP_ARRAY_SIZE(texts); i++)
		key = op_key_text(key, texts[i]);
	return key;
}
