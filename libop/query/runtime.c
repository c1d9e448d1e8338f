// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/runtime.h"

#include <fnmatch.h>

#include "libop/base/text.h"
#include "libop/elf/elf.h"
#include "libop/profile/language.h"

/* Patterns for a runtime's file, and for a function that it has or generates. */
static const struct {
	enum op_jit_maker runtime;
	const char *file, *function;
} signs[] = {
	{ OP_RUNTIME_JVM, "@(java|libjvm.so)", "@(Interpreter|JVM_*)" },
	{ OP_RUNTIME_PYTHON, "?(lib)python[0-9]*", "@(py::*|_PyEval_EvalFrame*)" },
	{ OP_RUNTIME_NODE, "@(node?(js)|libnode.so*)", "@(JS:*|LazyCompile:*|_ZN4node*)" },
};

static enum op_jit_maker runtime_of_file(const char *path)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(signs); i++)
		if (!fnmatch(signs[i].file, op_basename(path), FNM_EXTMATCH))
			return signs[i].runtime;
	return OP_RUNTIME_UNKNOWN;
}

static enum op_jit_maker runtime_of_image(const struct op_profile_image *image)
{
	op_vec_each(function, &image->functions)
		for (size_t i = 0; function->name && i < OP_ARRAY_SIZE(signs); i++)
			if (!fnmatch(signs[i].function, function->name, FNM_EXTMATCH))
				return signs[i].runtime;
	return runtime_of_file(image->ident.path);
}

/* The application of some sample that has a frame in @image, or NULL. */
static const char *app_of(const struct op_profile *profile, uint32_t image)
{
	op_table_each(const struct op_sample, sample, &profile->samples) {
		uint32_t site = sample->site, node = sample->caller;

		for (; op_site_at(profile, site)->image != image && node != OP_NONE;
		     node = op_node_at(profile, node)->parent)
			site = op_node_at(profile, node)->site;
		if (op_site_at(profile, site)->image == image)
			return op_context_at(profile, sample->context)->app;
	}
	return NULL;
}

enum op_jit_maker op_runtime_of_jit(const struct op_profile *profile, uint32_t image)
{
	op_auto_free bool *tried = calloc(profile->images.n, sizeof(bool));
	const char *app = app_of(profile, image);
	enum op_jit_maker runtime = runtime_of_image(&profile->images.v[image]);

	if (runtime || !app || !tried)
		return runtime;
	runtime = runtime_of_file(app);

	/* A program of any name may embed a runtime, or be a renamed one. */
	op_table_each(const struct op_sample, sample, &profile->samples) {
		uint32_t other = op_site_at(profile, sample->site)->image;

		if (runtime)
			break;
		if (tried[other] || op_context_at(profile, sample->context)->app != app)
			continue;
		tried[other] = true;
		runtime = runtime_of_image(&profile->images.v[other]);
	}
	return runtime;
}

bool op_runtime_was_read(const struct op_profile *profile, enum op_jit_maker runtime)
{
	static const enum op_language languages[] = {
		[OP_RUNTIME_JVM] = OP_LANGUAGE_JAVA,
		[OP_RUNTIME_PYTHON] = OP_LANGUAGE_PYTHON,
		[OP_RUNTIME_NODE] = OP_LANGUAGE_JAVASCRIPT,
	};

	op_vec_each(image, &profile->images)
		if (runtime && image->ident.kind == OP_IMAGE_RUNTIME &&
		    op_language_of_image(image->ident.path) == languages[runtime])
			return true;
	return false;
}

bool op_is_go_image(const struct op_profile_image *image)
{
	if (image->ident.kind != OP_IMAGE_FILE)
		return false;
	op_vec_each(function, &image->functions)
		if (function->name && op_starts_with(function->name, "runtime."))
			return true;

	op_cleanup(op_elf_close) struct op_elf elf;

	return op_elf_open(&elf, image->ident.path) && op_elf_section(&elf, ".go.buildinfo");
}
