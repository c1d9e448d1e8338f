// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/disasm/script_access.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/profile/labels.h"

static bool is_within(const struct op_words *dirs, const char *real)
{
	for (size_t i = 0; dirs && i < dirs->n; i++) {
		op_auto_free char *dir = realpath(dirs->v[i], NULL);

		if (dir && op_starts_with(real, dir) && (!dir[1] || real[strlen(dir)] == '/'))
			return true;
	}
	return false;
}

/* Overwrites @real. */
static bool is_public(char *real, const struct stat *file)
{
	struct stat st;

	for (char *slash; (slash = strrchr(real, '/')) && slash > real;) {
		*slash = '\0';
		if (stat(real, &st) < 0 || !(st.st_mode & S_IXOTH))
			return false;
	}
	return file->st_mode & S_IROTH;
}

/* A container's user is not the host's user of the same number. */
static bool could_read(const struct op_profile *profile, const struct op_sample *sample,
		       uid_t owner)
{
	const struct op_context *context = op_context_at(profile, sample->context);
	uint32_t uid = op_sample_process(profile, sample)->uid;
	char container[OP_LABEL_SIZE];

	if (profile->origins.v[context->origin].flags & OP_SYSTEM_WIDE &&
	    op_label_of(context->cgroup, OP_LABEL_CONTAINER, container))
		return false;
	return !uid || uid == owner || uid == geteuid();
}

/* Whether some of the processes that ran code of @file are known, and all those could read it. */
static bool is_named_by_readers(const struct op_result *result, const char *file, uid_t owner)
{
	const struct op_profile *profile = &result->profile;
	bool known = false;

	op_vec_each(entry, &result->entries) {
		const struct op_sample *sample = op_sample_at(profile, entry->sample);
		const struct op_symbol *symbol = &result->symbols.v[entry->symbol];

		if (!symbol->place || !symbol->file || !sample->process ||
		    op_sample_process(profile, sample)->uid == OP_NONE ||
		    strcmp(symbol->file, file) != 0)
			continue;
		if (!could_read(profile, sample, owner))
			return false;
		known = true;
	}
	return known;
}

bool op_may_show_script(const struct op_result *result, const struct op_words *dirs,
			const char *file, int fd, const struct stat *st)
{
	op_auto_free char *real = realpath(op_short_path("/proc/self/fd/%d", fd), NULL);

	return real && (is_within(dirs, real) || is_public(real, st) ||
			is_named_by_readers(result, file, st->st_uid));
}
