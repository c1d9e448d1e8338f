// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/legacy/session.h"

#include "libop/arch/native.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/legacy/machine.h"
#include "libop/legacy/symbols.h"
#include "libop/legacy/tree.h"

#define FORMAT_NAME "oprofile"
#define KALLSYMS "/proc/kallsyms"

static const struct op_naming naming = {
	.tool = "OProfile",
	.check_binary = op_legacy_check_binary,
	.has_symbols = op_legacy_has_symbols,
	.find_function = op_legacy_function,
};

struct known_image {
	const char *name;
	uint32_t index;
};

struct legacy_loader {
	const char *path;
	const struct op_load_request *request;
	struct op_profile *profile;
	struct op_legacy_tree tree;
	bool separated;
	struct op_table images; /* by name, since a call-graph file does not describe its callee */
	struct op_buffer bytes;
};

/* What the keys of a sample file mean: offsets in @image, counted from @base. */
struct key_space {
	uint32_t image;
	uint64_t base;
};

static void loader_deinit(struct legacy_loader *l)
{
	op_legacy_tree_close(&l->tree);
	op_table_deinit(&l->images);
	op_buffer_deinit(&l->bytes);
}

static bool is_session(const char *path)
{
	op_auto_close int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return dir >= 0 &&
	       (!faccessat(dir, "{root}", F_OK, 0) || !faccessat(dir, "{kern}", F_OK, 0));
}

static enum op_image_kind kind_of(const struct op_legacy_part *part, bool is_kernel)
{
	if (part->jit_file)
		return OP_IMAGE_JIT;
	if (!strcmp(part->name, "/no-vmlinux"))
		return OP_IMAGE_KERNEL_HIDDEN;
	if (part->kernel)
		return OP_IMAGE_MODULE;
	if (!is_kernel)
		return OP_IMAGE_FILE;
	/* operf files a callee in a module under {root}. */
	return strchr(part->name + 1, '/') || strstr(part->name, "vmlinux") ? OP_IMAGE_KERNEL :
									      OP_IMAGE_MODULE;
}

static op_must_check struct op_error *add_image(struct legacy_loader *l,
						const struct op_legacy_part *part,
						struct op_ident ident, uint32_t *index)
{
	op_auto_close int jit =
		part->jit_file ? op_open_regular(l->tree.dir, part->jit_file, 0, NULL) : -1;
	struct op_profile_image image = {
		.ident = ident, .root = l->request->root, .path_only = true, .naming = &naming
	};
	size_t before = l->profile->images.n;

	image.ident.path = jit >= 0 ? op_basename(part->jit_file) : part->name;
	if (ident.kind == OP_IMAGE_KERNEL_HIDDEN)
		image.ident.problem = "it was recorded with --no-vmlinux";
	OP_TRY(op_profile_image_like(l->profile, &image, index));
	if (*index < before)
		return NULL;
	if (jit >= 0)
		return op_legacy_load_jit(jit, l->profile, *index);
	if (strcmp(part->name, KALLSYMS) != 0)
		return NULL;
	if (ident.machine && ident.machine != op_arch_machine(sizeof(long))) {
		op_warnf(l->request->notices, ESTALE, "read it under the kernel that was sampled",
			 "%s is of another architecture, so the kernel's functions have no names",
			 l->path);
		return NULL;
	}
	op_warnf(l->request->notices, ESTALE, "read it under the kernel that was sampled",
		 "%s does not say which kernel it is of; the names are the running one's", l->path);
	return op_legacy_load_kallsyms(l->profile, *index);
}

/* With @exact, the file's header describes this image, so @ident overrides an earlier guess. */
static op_must_check struct op_error *find_image(struct legacy_loader *l,
						 const struct op_legacy_part *part,
						 struct op_ident ident, bool exact,
						 struct key_space *space)
{
	bool added;
	struct known_image *known = op_table_put(&l->images, &part->name, &added);

	OP_TRY_ALLOC(known);
	if (added || exact)
		OP_TRY(add_image(l, part, ident, &known->index));
	space->image = known->index;
	space->base = part->jit_file ? space->base : 0;
	return NULL;
}

static op_must_check struct op_error *find_context(struct legacy_loader *l,
						   const struct op_legacy_name *name,
						   const struct op_legacy_file *file,
						   uint32_t *index)
{
	struct op_origin origin = { .source = FORMAT_NAME };
	struct op_context context = { .app = name->app.name,
				      .comm = op_basename(name->app.name),
				      .tgid = name->tgid,
				      .tid = name->tid,
				      .cpu = name->cpu };
	struct op_event event;

	/*
	 * Format 1.0 is always read as separated. If it was not, each image is its own application,
	 * and the reports come out the same.
	 */
	if (l->separated || file->version == OP_LEGACY_VERSION_1_0)
		origin.flags |= OP_SEPARATE_LIB | OP_SEPARATE_KERNEL;
	origin.flags |= (name->tid != OP_NONE ? OP_SEPARATE_THREAD : 0) |
			(name->cpu != OP_NONE ? OP_SEPARATE_CPU : 0);
	op_legacy_describe_cpu(file, &origin);
	op_legacy_describe_event(name, file, &event);
	OP_TRY(op_profile_origin(l->profile, &origin, &context.origin));
	OP_TRY(op_profile_event(l->profile, &event, &context.event));
	return op_profile_context(l->profile, &context, index);
}

static op_must_check struct op_error *add_samples(struct op_profile *profile,
						  struct op_legacy_file *file, uint32_t context,
						  struct key_space space)
{
	uint64_t key, period = profile->events.v[op_context_at(profile, context)->event].period;

	for (uint32_t count; op_legacy_next(file, &key, &count);) {
		struct op_sample sample = { .context = context,
					    .caller = OP_NONE,
					    .count = count,
					    .weight = count * period };

		OP_TRY(op_profile_site(profile, space.image, space.base + key, &sample.site));
		OP_TRY(op_profile_add_sample(profile, &sample));
	}
	return NULL;
}

/* A call-graph key has the caller's offset in its upper half, and the callee's in its lower. */
static op_must_check struct op_error *add_arcs(struct op_profile *profile,
					       struct op_legacy_file *file, uint32_t context,
					       struct key_space caller, struct key_space callee)
{
	uint64_t key;

	for (uint32_t count; op_legacy_next(file, &key, &count);) {
		struct op_arc arc = { .context = context, .count = count };

		OP_TRY(op_profile_site(profile, caller.image, caller.base + (key >> 32),
				       &arc.caller_site));
		OP_TRY(op_profile_site(profile, callee.image, callee.base + (uint32_t)key,
				       &arc.callee_site));
		OP_TRY(op_vec_push(&profile->arcs, arc));
	}
	return NULL;
}

static op_must_check struct op_error *read_file(struct legacy_loader *l, const char *path)
{
	struct op_legacy_name name;
	struct op_legacy_file file;
	uint32_t context;

	OP_TRY(op_legacy_parse_name(path, &l->tree.strings, &name));
	if (name.callee.name && !l->request->stacks)
		return NULL;
	OP_TRY(op_read_file(l->tree.dir, path, OP_LEGACY_FILE_MAX, &l->bytes));
	OP_TRY(op_legacy_parse_file(l->bytes.data, l->bytes.size, &file));
	OP_TRY(find_context(l, &name, &file, &context));

	struct key_space own = { .base = file.anon_start },
			 callee = { .base = file.callee_anon_start };
	struct op_ident ident = { .kind = kind_of(&name.image, file.is_kernel),
				  .machine = op_legacy_machine(&file),
				  .mtime = file.mtime };

	OP_TRY(find_image(l, &name.image, ident, !name.callee.name, &own));
	if (!name.callee.name)
		return add_samples(l->profile, &file, context, own);
	ident = (struct op_ident){ .kind = kind_of(&name.callee, file.callee_is_kernel),
				   .machine = ident.machine };
	OP_TRY(find_image(l, &name.callee, ident, false, &callee));
	return add_arcs(l->profile, &file, context, own, callee);
}

/* Older sessions do not record --separate, but it shows as an image under another application. */
static bool is_separated(struct op_legacy_tree *tree)
{
	struct op_legacy_name name;

	op_vec_each(path, &tree->paths)
		if (!op_failed(op_legacy_parse_name(*path, &tree->strings, &name)) &&
		    name.app.name != name.image.name && !name.image.jit_file)
			return true;
	return false;
}

static op_must_check struct op_error *
load_session(const char *path, const struct op_load_request *request, struct op_profile *profile)
{
	op_cleanup(loader_deinit) struct legacy_loader l = {
		.path = path,
		.request = request,
		.profile = profile,
		.images = OP_TABLE_INIT(struct known_image, sizeof(const char *)),
	};

	OP_TRY(op_legacy_tree_open(&l.tree, path));
	l.separated = is_separated(&l.tree);
	op_vec_each(file, &l.tree.paths) {
		struct op_error *err = read_file(&l, *file);

		if (!err)
			continue;
		if (err->code == ENOMEM)
			return err;
		profile->partial = true;
		err = op_error_wrap(err, "the profile is partial: skipped %s/%s", path, *file);
		op_warn(request->notices,
			op_error_with_cure(err, "restore it from a copy, or remove it"));
	}
	op_legacy_tree_stats(&l.tree, &profile->stats);
	return NULL;
}

static op_must_check struct op_error *summarise_session(const char *path,
							struct op_session_summary *out)
{
	op_cleanup(op_legacy_tree_close) struct op_legacy_tree tree = { .dir = -1 };
	op_auto_buffer struct op_buffer bytes = { 0 };

	OP_TRY(op_legacy_tree_open(&tree, path));
	op_vec_each(name, &tree.paths) {
		struct op_legacy_file file;
		struct stat st;
		uint64_t key;

		if (fstatat(tree.dir, *name, &st, 0) < 0)
			continue;
		if (st.st_size)
			out->foreign_format = FORMAT_NAME;
		out->bytes += (uint64_t)st.st_size;
		out->end = op_max(out->end, (uint64_t)st.st_mtime * OP_NS_PER_S);
		if (strstr(*name, "/{cg}/") ||
		    op_failed(op_read_file(tree.dir, *name, OP_LEGACY_FILE_MAX, &bytes)) ||
		    op_failed(op_legacy_parse_file(bytes.data, bytes.size, &file)))
			continue;
		for (uint32_t count; op_legacy_next(&file, &key, &count);)
			out->samples += count;
	}
	return NULL;
}

/* Each sample file is for one image, so those of the images that were not selected can stay out. */
static bool archives_file(const char *path, const struct op_archive_scope *scope)
{
	op_cleanup(op_strings_deinit) struct op_strings pool = { 0 };
	struct op_legacy_name name;

	return op_failed(op_legacy_parse_name(path, &pool, &name)) || *name.image.name != '/' ||
	       name.image.kernel || scope->has_image(scope->data, name.image.name);
}

const struct op_session_reader op_legacy_reader = {
	.description = "a session of OProfile's",
	.traits = OP_NO_STACKS | OP_NO_TIMES | OP_NO_HOST | OP_NO_THREAD_NAMES | OP_NO_RATE |
		  OP_CLASSIC_REPORTS,
	.recognise = is_session,
	.summarise = summarise_session,
	.load = load_session,
	.archives_file = archives_file,
};
