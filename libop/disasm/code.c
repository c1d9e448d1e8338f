// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/disasm/code.h"

#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/disasm/objdump.h"
#include "libop/disasm/saved.h"
#include "libop/kernel/kcore.h"
#include "libop/kernel/kernel.h"
#include "libop/profile/machine.h"

#define FUNCTION_MAX (64 << 20)
#define FIND_CURE "say where the sampled file is with --image-path or --root, or record again"
#define FOREIGN_CURE \
	"copy the session with oparchive, or say where that machine's files are with --root"

struct image_code {
	bool archive_tried; /* @saved has been looked for */
	struct op_saved saved;
	char *saved_path;
	bool located;
	uint64_t base; /* the image's address in the running kernel, once @located */
	bool warned_no_kcore; /* the user knows that a file is shown instead of kernel memory */
	bool has_data_labels;
	struct op_labels data;
};

struct op_code {
	const struct op_result *result;
	OP_VEC(struct image_code) images;
	struct op_elf kcore; /* its descriptor is -1 until it is needed */
	bool has_kallsyms;
	struct op_labels kallsyms;
	/* The last instruction set for which an objdump was looked for, and the one found or NULL. */
	const struct op_disassembler *foreign;
	const char *objdump;
};

struct op_error *op_code_create(const struct op_result *result, struct op_code **out)
{
	op_auto_code struct op_code *code = calloc(1, sizeof(*code));

	OP_TRY_ALLOC(code);
	code->result = result;
	code->kcore.fd = -1;
	OP_TRY(op_vec_resize(&code->images, result->images.n));
	*out = op_take(code);
	return NULL;
}

void op_code_destroy(struct op_code *code)
{
	op_vec_each(image, &code->images) {
		op_saved_deinit(&image->saved);
		op_labels_deinit(&image->data);
		free(image->saved_path);
	}
	op_elf_close(&code->kcore);
	op_labels_deinit(&code->kallsyms);
	op_vec_deinit(&code->images);
	free(code);
}

/* Without an ID, only the mtime can show that the file is not the one that was sampled. */
static op_must_check struct op_error *check_mtime(const struct op_ident *ident,
						  const struct op_binary_info *info)
{
	if (ident->id_kind != OP_ID_NONE || !ident->mtime || info->mtime == ident->mtime)
		return NULL;

	op_auto_free char *cure = op_format(
		"if it is that file all the same, restore the time with 'touch -d @%" PRIu64 "'",
		ident->mtime);

	return op_error_new(ESTALE, cure, "%s has been modified since it was sampled", info->path);
}

static op_must_check struct op_error *check_not_imported(const struct op_code *code,
							 const struct op_result_image *image)
{
	const char *source = code->result->origin->source;

	if (image->ident->id_kind != OP_ID_INSTANCE ||
	    (strcmp(source, OP_SOURCE_PPROF) != 0 && strcmp(source, OP_SOURCE_FOLDED) != 0))
		return NULL;
	return op_error_new(ENODATA, "to see code, record with operf, or import a perf.data",
			    "only the names of the functions in %s were imported", image->name);
}

static op_must_check struct op_error *check_binary(const struct op_result_image *image)
{
	const struct op_binary_info *info = op_binary_info(image->binary);

	switch (info->state) {
	case OP_BINARY_FOUND:
		return check_mtime(image->ident, info);
	case OP_BINARY_CHANGED:
		return op_error_new(ESTALE, FIND_CURE, "%s has been rebuilt since it was sampled",
				    image->name);
	case OP_BINARY_FOREIGN:
		return op_error_new(ESTALE, FOREIGN_CURE,
				    "%s is for another architecture than the file that was sampled",
				    image->name);
	case OP_BINARY_UNREADABLE:
		return op_error_new(EACCES, "run as a user who may read it", "%s cannot be read",
				    image->name);
	case OP_BINARY_DAMAGED:
		return op_error_new(EBADMSG, FIND_CURE, "%s is damaged, or is no ELF file",
				    image->name);
	case OP_BINARY_AMBIGUOUS:
		return op_error_new(ENOENT, "narrow --image-path", "several files could be %s",
				    image->name);
	default:
		return op_error_new(ENOENT, FIND_CURE, "%s cannot be found", image->name);
	}
}

static void find_section(struct op_binary *binary, struct op_bytes *out)
{
	size_t n;
	const struct op_section *sections = op_binary_sections(binary, &n);

	for (size_t i = 0; i < n; i++) {
		if (out->offset - sections[i].start < sections[i].size) {
			out->section = sections[i].name;
			out->section_end = sections[i].vaddr + sections[i].size;
		}
	}
}

static op_must_check struct op_error *read_file(struct op_code *code, struct op_bytes *out)
{
	struct op_binary *binary;

	OP_TRY(op_result_binary(code->result, out->image, &binary));
	OP_TRY(check_binary(out->image));
	OP_TRY(op_binary_read(binary, out->offset, out->buffer.data, out->buffer.size));

	const struct op_binary_info *info = op_binary_info(binary);

	out->origin = OP_CODE_FILE;
	out->address = op_binary_vaddr(binary, out->offset);
	out->path = info->path ?: out->image->name;
	out->machine = info->machine;
	out->word_size = info->word_size;
	out->is_unlinked = out->image->ident->kind == OP_IMAGE_MODULE;
	find_section(binary, out);
	return NULL;
}

static bool copy_piece(const struct op_saved_code *pieces, size_t n, struct op_bytes *out)
{
	const uint8_t *bytes = op_pieces_find(pieces, n, out->offset, out->buffer.size);

	if (bytes)
		memcpy(out->buffer.data, bytes, out->buffer.size);
	return bytes;
}

static bool read_session(struct op_code *code, struct op_bytes *out)
{
	const struct op_profile_image *stored = &code->result->profile.images.v[out->image->index];

	out->origin = OP_CODE_SESSION;
	out->address = op_ident_vaddr(&stored->ident, out->offset);
	out->path = out->image->name;
	out->word_size = stored->ident.word_size ?: sizeof(uint64_t);
	out->machine = stored->ident.machine;
	return copy_piece(stored->code.v, stored->code.n, out);
}

static bool read_archive(struct op_code *code, struct op_bytes *out)
{
	struct image_code *own = &code->images.v[out->image->index];

	if (!own->archive_tried) {
		own->archive_tried = true;
		own->saved_path = op_saved_path(code->result->session_dir, out->image->ident);
		op_warn(code->result->query->notices,
			own->saved_path ? op_saved_load(&own->saved, own->saved_path) :
					  op_error_nomem());
	}
	out->origin = OP_CODE_ARCHIVE;
	out->address = own->saved.base + out->offset;
	out->machine = own->saved.machine;
	out->word_size = own->saved.word_size;
	return copy_piece(own->saved.pieces.v, own->saved.pieces.n, out);
}

static op_must_check struct op_error *read_kcore(struct op_code *code, struct op_bytes *out)
{
	const struct op_ident *ident = out->image->ident;
	struct image_code *own = &code->images.v[out->image->index];

	if (!own->located)
		OP_TRY(op_kernel_locate(ident, &own->base));
	own->located = true;
	if (code->kcore.fd < 0)
		OP_TRY(op_kcore_open(&code->kcore, OP_KCORE_PATH));
	out->origin = OP_CODE_KCORE;
	out->address = own->base + out->offset;
	out->path = OP_KCORE_PATH;
	out->machine = code->kcore.machine;
	out->word_size = code->kcore.word_size;
	OP_TRY(op_kcore_read(&code->kcore, out->address, out->buffer.data, out->buffer.size));
	/* Check that the module was not unloaded while it was being read. */
	return ident->kind == OP_IMAGE_MODULE ? op_kernel_locate(ident, &own->base) : NULL;
}

static bool user_named_files(const struct op_code *code, const struct op_ident *ident)
{
	const struct op_search *search = &code->result->search;

	return search->n_image_paths || search->root || *code->result->archive ||
	       (ident->kind == OP_IMAGE_KERNEL && search->vmlinux && *search->vmlinux);
}

/*
 * Reads kernel code from the archive or /proc/kcore. The last resort is the kernel's file, which
 * has the right build but lacks the patches that the kernel applies at run time.
 */
static op_must_check struct op_error *read_kernel(struct op_code *code, struct op_bytes *out)
{
	struct image_code *own = &code->images.v[out->image->index];

	if (read_archive(code, out))
		return NULL;

	struct op_error *err = read_kcore(code, out);

	if (!err || (err->code == ESTALE && !user_named_files(code, out->image->ident)) ||
	    out->image->ident->id_kind != OP_ID_BUILD || op_failed(read_file(code, out)))
		return err;
	if (!own->warned_no_kcore)
		op_warnf(code->result->query->notices, err->code, NULL,
			 "%s, so %s is shown, without the patches made at run time", err->message,
			 out->path);
	own->warned_no_kcore = true;
	op_error_destroy(err);
	return NULL;
}

static op_must_check struct op_error *read_any(struct op_code *code, struct op_bytes *out)
{
	const struct op_result_image *image = out->image;

	if (read_session(code, out))
		return NULL;
	OP_TRY(check_not_imported(code, image));
	switch (image->ident->kind) {
	case OP_IMAGE_FILE:
	case OP_IMAGE_VDSO:
		return read_file(code, out);
	case OP_IMAGE_KERNEL:
	case OP_IMAGE_MODULE:
	case OP_IMAGE_KERNEL_JIT:
		return image->path_only ? read_file(code, out) : read_kernel(code, out);
	case OP_IMAGE_JIT:
		return op_error_new(ENOENT,
				    "have the runtime write a jitdump file, and record again",
				    "the code of %s was not saved", image->name);
	case OP_IMAGE_GUEST:
		return op_error_new(ENOENT, "profile inside the guest",
				    "%s stands for all the code of virtual machines", image->name);
	case OP_IMAGE_KERNEL_HIDDEN:
		return op_error_new(EPERM, "record as root and without --no-vmlinux",
				    "the addresses in %s were not recorded", image->name);
	default:
		return op_error_new(ENOENT, "'opreport --stats' says whether mappings were lost",
				    "%s stands for addresses in no known mapping", image->name);
	}
}

struct op_error *op_code_read(struct op_code *code, struct op_result_image *image, uint64_t offset,
			      uint64_t size, struct op_bytes *out)
{
	if (!size || size > FUNCTION_MAX)
		return op_error_new(EFBIG, "leave it out with --exclude-symbols",
				    "%s has a function of %" PRIu64 " bytes", image->name, size);
	op_buffer_cut(&out->buffer, 0);
	*out = (struct op_bytes){
		.buffer = out->buffer, .image = image, .offset = offset, .section = ".text"
	};
	OP_TRY_ALLOC(op_buffer_extend(&out->buffer, size));
	OP_TRY(read_any(code, out));
	out->section_end = op_max(out->section_end, out->address + size);
	return NULL;
}

struct op_error *op_code_objdump(struct op_code *code, const struct op_bytes *bytes,
				 const char **objdump)
{
	const struct op_disassembler *set = op_disassembler_for(bytes->machine, bytes->word_size);
	const char *machine = op_machine_name(bytes->machine), *image = bytes->image->name;

	*objdump = NULL;
	if (!set)
		return op_error_new(ENOTSUP, "use 'opannotate --source' alone",
				    "%s is code for %s, which cannot be disassembled", image,
				    machine ?: op_short_path("ELF machine %u", bytes->machine));
	if (set->print)
		return NULL;
	if (code->foreign != set)
		code->objdump = op_find_objdump(set);
	code->foreign = set;
	*objdump = code->objdump;
	if (*objdump)
		return NULL;
	return op_error_new(ENOTSUP, op_short_path("install %s", set->package),
			    "%s is code for %s, and there is no %s to disassemble it", image,
			    machine, set->objdump);
}

static bool label_in_file(struct op_code *code, struct op_result_image *image, uint64_t address,
			  struct op_label *out)
{
	struct image_code *own = &code->images.v[image->index];
	struct op_binary *binary = image->binary;
	struct op_function function;
	uint64_t offset;

	if (op_binary_offset(binary, address, &offset) &&
	    op_binary_function(binary, offset, &function) && function.name) {
		*out = (struct op_label){ .address = address - (offset - function.start),
					  .size = function.size,
					  .name = function.name };
		return true;
	}
	if (!own->has_data_labels) {
		own->has_data_labels = true;
		op_warn(code->result->query->notices,
			op_labels_add_data(&own->data, op_binary_info(binary)->path) ?:
				op_labels_add_data(&own->data, op_binary_debug_path(binary)));
	}
	return op_labels_find(&own->data, address, out);
}

/* The session knows only the functions that were sampled. */
static bool label_in_session(struct op_code *code, const struct op_bytes *from, uint64_t address,
			     struct op_label *out)
{
	const struct op_profile_image *stored = &code->result->profile.images.v[from->image->index];
	uint64_t shift = from->address - from->offset;
	const struct op_function *function = op_profile_function(stored, address - shift);

	if (!function || !function->name)
		return false;
	*out = (struct op_label){ .address = function->start + shift,
				  .size = function->size,
				  .name = function->name };
	return true;
}

bool op_code_label(struct op_code *code, const struct op_bytes *from, uint64_t address,
		   struct op_label *out)
{
	switch (from->origin) {
	case OP_CODE_FILE:
		return label_in_file(code, from->image, address, out);
	case OP_CODE_SESSION:
		return label_in_session(code, from, address, out);
	case OP_CODE_ARCHIVE:
		return op_labels_find(&code->images.v[from->image->index].saved.labels, address,
				      out);
	default:
		if (!code->has_kallsyms)
			op_warn(code->result->query->notices,
				op_labels_add_kernel(&code->kallsyms));
		code->has_kallsyms = true;
		return op_labels_find(&code->kallsyms, address, out);
	}
}

struct op_error *op_code_lines(struct op_code *code, struct op_result_image *image,
			       struct op_binary **out)
{
	enum op_image_kind kind = image->ident->kind;

	if (kind != OP_IMAGE_FILE && kind != OP_IMAGE_VDSO && kind != OP_IMAGE_KERNEL &&
	    kind != OP_IMAGE_MODULE)
		return op_error_new(ENODATA, "use --assembly", "%s has no source lines",
				    image->name);
	OP_TRY(check_not_imported(code, image));
	OP_TRY(op_result_binary(code->result, image, out));

	/* A debug file that was found by the ID is right, whatever has become of the binary. */
	bool has_lines = op_binary_has_lines(*out);

	if (image->path_only || (!has_lines && kind == OP_IMAGE_FILE))
		OP_TRY(check_binary(image));
	if (has_lines)
		return NULL;
	return op_error_new(
		ENODATA,
		op_image_kind_is_kernel(kind) ?
			"install the kernel's debug package, give --vmlinux or --image-path, or use --assembly" :
			"build it with -g, install its debug package, set DEBUGINFOD_URLS, or use --assembly",
		"%s has no debug information", image->name);
}
