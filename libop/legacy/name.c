// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Parses the path of a sample file: APP/{dep}/IMAGE[/{cg}/CALLEE]/EVENT.COUNT.UNITMASK.TGID.TID.CPU
 */
#include <string.h>

#include "libop/base/table.h"
#include "libop/base/text.h"
#include "libop/legacy/file.h"

#define BAD_NAME() op_error_corrupt("its name is not that of a sample file")

/* Cuts @text at @mark, and returns what follows it, or NULL. */
static char *split(char *text, const char *mark)
{
	char *at = text ? strstr(text, mark) : NULL;

	if (!at)
		return NULL;
	*at = '\0';
	return at + strlen(mark);
}

/* Parses "{anon:NAME}/TGID.0xSTART.0xEND", which is at @offset in @path. */
static op_must_check struct op_error *parse_anon(char *text, const char *path, int offset,
						 struct op_strings *pool,
						 struct op_legacy_part *part)
{
	const char *name = text[strlen("{anon")] == ':' ? text + strlen("{anon:") : "anon";
	char *tgid = split(text, "}/");
	char *start = split(tgid, "."), *end = split(start, ".");

	if (!end)
		return BAD_NAME();

	op_auto_free char *shown = op_format("%s (tgid:%s range:%s-%s)", name, tgid, start, end);
	op_auto_free char *jit = op_format("%.*s%s}/%s.jo", offset, path, text, tgid);

	part->name = shown ? op_strings_add(pool, shown) : NULL;
	part->jit_file = jit ? op_strings_add(pool, jit) : NULL;
	return part->name && part->jit_file ? NULL : op_error_nomem();
}

static op_must_check struct op_error *parse_part(char *text, const char *path, int offset,
						 struct op_strings *pool,
						 struct op_legacy_part *part)
{
	if (op_starts_with(text, "{anon"))
		return parse_anon(text, path, offset, pool, part);
	part->kernel = op_starts_with(text, "{kern}/");
	if (!part->kernel && !op_starts_with(text, "{root}/"))
		return BAD_NAME();
	part->name = op_strings_add(pool, text + strlen("{root}"));
	return part->name ? NULL : op_error_nomem();
}

static bool parse_id(const char *text, uint32_t *id)
{
	uint64_t value = OP_NONE;
	bool valid = !strcmp(text, "all") || (op_parse_u64(text, 10, &value) && value < OP_NONE);

	*id = (uint32_t)value;
	return valid;
}

static bool parse_fields(char *event, struct op_legacy_name *name)
{
	char *count = split(event, "."), *mask = split(count, "."), *tgid = split(mask, ".");
	char *tid = split(tgid, "."), *cpu = split(tid, ".");

	return cpu && *event && op_parse_u64(count, 10, &name->count) &&
	       op_parse_u64(mask, 10, &name->unit_mask) && parse_id(tgid, &name->tgid) &&
	       parse_id(tid, &name->tid) && parse_id(cpu, &name->cpu);
}

struct op_error *op_legacy_parse_name(const char *path, struct op_strings *pool,
				      struct op_legacy_name *name)
{
	op_auto_free char *app = strdup(path);

	OP_TRY_ALLOC(app);

	char *event = strrchr(app, '/');

	*name = (struct op_legacy_name){ 0 };
	if (!event)
		return BAD_NAME();
	*event++ = '\0';

	char *image = split(app, "/{dep}/"), *callee = split(image, "/{cg}/");

	if (!image || !parse_fields(event, name))
		return BAD_NAME();
	OP_TRY(parse_part(app, path, 0, pool, &name->app));
	OP_TRY(parse_part(image, path, (int)(image - app), pool, &name->image));
	if (callee)
		OP_TRY(parse_part(callee, path, (int)(callee - app), pool, &name->callee));
	name->event = op_strings_add(pool, event);
	return name->event ? NULL : op_error_nomem();
}
