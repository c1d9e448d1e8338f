// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/debuginfo/binary.h"

#include "libop/base/search.h"
#include "libop/debuginfo/debuginfod.h"
#include "libop/debuginfo/find.h"
#include "libop/debuginfo/split_dwarf.h"
#include "libop/elf/ada.h"
#include "libop/elf/debug_paths.h"
#include "libop/elf/dwarf_file.h"
#include "libop/elf/names.h"
#include "libop/elf/variant.h"

#define FUNCTIONS_MAX (16 << 20)

/* Each of these is done at most once, when it is first needed. */
enum lazy_step {
	DEBUG_FILE = 1 << 0,
	DOWNLOAD = 1 << 1,
	NAMES = 1 << 2,
	FUNCTIONS = 1 << 3,
	SECTIONS = 1 << 4,
	SHARED_FILE = 1 << 5,
	LINES = 1 << 6,
	WARNING = 1 << 7,
	ADA_UNITS = 1 << 8,
	SPLIT_WARNING = 1 << 9,
};

struct op_binary {
	struct op_search search;
	struct op_ident ident; /* with the loads of the files found */
	struct op_binary_info info;
	unsigned int done;
	bool has_known_problem; /* the session already says why it has no names */
	bool is_renamed; /* the file has the recorded code, but under other names */
	struct op_elf_file file, debug, shared;
	struct op_strings strings;
	struct op_names names;
	struct op_ada_units ada;
	struct op_buffer name;
	OP_VEC(struct op_function) functions;
	OP_VEC(struct op_section) sections;
	struct op_dwarf_file dwarf, shared_dwarf;
	struct op_lines *lines;
	struct op_pclntab *go; /* for the lines of Go code that has no DWARF */
};

static bool first_time(struct op_binary *binary, enum lazy_step step)
{
	bool first = !(binary->done & step);

	binary->done |= step;
	return first;
}

static void warn_once(struct op_binary *binary, const char *what, const char *path,
		      struct op_error *why)
{
	if (why)
		op_warn_of_file(first_time(binary, WARNING) ? binary->search.notices : NULL, what,
				path, why);
}

/* How far _stext is from the @start of the kernel's code. On arm64, .head.text comes before it. */
static uint64_t boot_header_size(const struct op_elf *elf, uint64_t start)
{
	bool has_header = false;

	op_vec_each(s, &elf->sections) {
		has_header |= !strcmp(s->name, ".head.text");
		if (has_header && !strcmp(s->name, ".text"))
			return s->vaddr - start;
	}
	return 0;
}

/* Completes the identity from a file that was found. */
static void update_ident(struct op_binary *binary, const struct op_elf *elf, bool is_debug)
{
	struct op_ident *ident = &binary->ident;

	binary->info.word_size = elf->word_size;
	binary->info.machine = elf->machine;
	if (ident->id_kind == OP_ID_NONE)
		op_elf_copy_id(elf, ident);
	/* A debug file has the addresses of its binary, but not the file offsets. */
	if (is_debug && !op_image_kind_is_kernel(ident->kind))
		return;
	ident->n_loads = elf->n_loads;
	memcpy(ident->loads, elf->loads, sizeof(elf->loads));
	/* The kernel's offsets count from _stext in memory, so p_memsz bounds them, not p_filesz. */
	op_vec_each(p, &elf->segments) {
		if (ident->kind == OP_IMAGE_KERNEL && op_elf_is_code_segment(p)) {
			uint64_t skip =
				op_min(boot_header_size(elf, p->load.vaddr), p->memory_size);

			ident->loads[0] = (struct op_load){ .vaddr = p->load.vaddr + skip,
							    .size = p->memory_size - skip };
			ident->n_loads = 1;
			break;
		}
	}
}

static void adopt_file(struct op_binary *binary)
{
	binary->info.state = OP_BINARY_FOUND;
	binary->info.path = binary->file.path;
	binary->info.mtime = binary->file.mtime;
	update_ident(binary, &binary->file.elf, false);
}

struct op_error *op_binary_open(const struct op_search *search, const struct op_ident *ident,
				struct op_binary **out)
{
	op_auto_free struct op_binary *binary = calloc(1, sizeof(*binary));

	OP_TRY_ALLOC(binary);
	binary->search = *search;
	binary->ident = *ident;
	binary->has_known_problem = ident->problem;
	binary->ident.instance = binary->ident.problem = NULL;
	binary->ident.path = op_strings_add(&binary->strings, ident->path ?: "");
	OP_TRY_ALLOC(binary->ident.path);
	binary->info.word_size = ident->word_size;
	binary->info.state = op_find_binary(search, &binary->ident, &binary->file);
	if (binary->file.path)
		adopt_file(binary);
	binary->is_renamed = ident->kind == OP_IMAGE_FILE && binary->file.path &&
			     op_is_renamed(&binary->file.elf, ident->instance);
	*out = op_take(binary);
	return NULL;
}

void op_binary_close(struct op_binary *binary)
{
	if (!binary)
		return;
	op_lines_destroy(binary->lines);
	free(binary->go);
	op_dwarf_file_deinit(&binary->dwarf);
	op_dwarf_file_deinit(&binary->shared_dwarf);
	if (binary->done & NAMES)
		op_names_deinit(&binary->names);
	op_ada_units_deinit(&binary->ada);
	op_elf_file_deinit(&binary->file);
	op_elf_file_deinit(&binary->debug);
	op_elf_file_deinit(&binary->shared);
	op_vec_deinit(&binary->functions);
	op_vec_deinit(&binary->sections);
	op_buffer_deinit(&binary->name);
	op_strings_deinit(&binary->strings);
	free(binary);
}

const struct op_ident *op_binary_ident(const struct op_binary *binary)
{
	return &binary->ident;
}

const struct op_binary_info *op_binary_info(const struct op_binary *binary)
{
	return &binary->info;
}

static const struct op_elf *elf_of(const struct op_elf_file *file)
{
	return file->path ? &file->elf : NULL;
}

static bool has_symbols(const struct op_elf_file *file)
{
	return file->path && op_elf_section_of_type(&file->elf, SHT_SYMTAB);
}

const char *op_binary_debug_path(struct op_binary *binary)
{
	const struct op_elf_file *file = &binary->file;

	if ((!has_symbols(file) || !op_has_dwarf(&file->elf)) && first_time(binary, DEBUG_FILE) &&
	    op_find_debug(&binary->search, &binary->ident, file, &binary->debug) && !file->path)
		update_ident(binary, &binary->debug.elf, true);
	return binary->debug.path;
}

/* The file with the DWARF, or NULL. */
static const struct op_elf_file *file_with_dwarf(struct op_binary *binary)
{
	if (binary->file.path && op_has_dwarf(&binary->file.elf))
		return &binary->file;
	return op_binary_debug_path(binary) && op_has_dwarf(&binary->debug.elf) ? &binary->debug :
										  NULL;
}

const char *op_binary_shared_debug_path(struct op_binary *binary)
{
	const struct op_elf_file *file = file_with_dwarf(binary);

	if (file && first_time(binary, SHARED_FILE))
		op_find_shared_debug(&binary->search, file, &binary->shared);
	return binary->shared.path;
}

static struct op_symbols *symbols_of(struct op_binary *binary)
{
	if (!first_time(binary, NAMES))
		return &binary->names.symbols;
	/* kallsyms has named the kernel's functions, so its huge debug file is not fetched. */
	if (!has_symbols(&binary->file) && !op_image_kind_is_kernel(binary->ident.kind))
		op_binary_debug_path(binary);

	struct op_name_sources sources = { .binary = elf_of(&binary->file),
					   .debug = elf_of(&binary->debug),
					   .loads = binary->ident.loads,
					   .n_loads = binary->ident.n_loads,
					   .limit = FUNCTIONS_MAX };
	struct op_error *err = op_names_init(&binary->names, &sources);

	if (binary->has_known_problem && !binary->debug.path)
		op_ignore_error(err);
	else
		warn_once(binary, "cannot read the names in",
			  binary->debug.path ?: binary->file.path, err);
	return &binary->names.symbols;
}

bool op_binary_function(struct op_binary *binary, uint64_t offset, struct op_function *out)
{
	if (!op_symbols_find(symbols_of(binary), offset, &binary->name, out))
		return false;
	if (binary->is_renamed)
		out->name = NULL;
	if (out->name)
		out->name = op_strings_add(&binary->strings, out->name);
	return true;
}

const struct op_function *op_binary_functions(struct op_binary *binary, size_t *n)
{
	struct op_symbols *symbols = symbols_of(binary);
	struct op_function function;

	if (first_time(binary, FUNCTIONS)) {
		op_symbols_load_names(symbols);
		for (uint64_t at = 0; op_symbols_next(symbols, &at);) {
			bool found = op_binary_function(binary, at, &function);

			if (found && function.name)
				op_ignore_error(op_vec_push(&binary->functions, function));
			at = found ? function.start + function.size : at + 1;
		}
	}
	*n = binary->functions.n;
	return binary->functions.v;
}

bool op_binary_is_ada(struct op_binary *binary, const char *name)
{
	if (first_time(binary, ADA_UNITS)) {
		if (binary->file.path)
			op_ada_units_add(&binary->ada, &binary->file.elf);
		/* A debug file has the only .symtab of a stripped program. */
		if (!has_symbols(&binary->file) && op_binary_debug_path(binary))
			op_ada_units_add(&binary->ada, &binary->debug.elf);
	}
	return op_ada_units_have(&binary->ada, name);
}

static const struct op_elf *elf_with_code(struct op_binary *binary)
{
	if (!binary->file.path && binary->ident.kind == OP_IMAGE_FILE &&
	    first_time(binary, DOWNLOAD) &&
	    op_fetch_binary(&binary->search, &binary->ident, &binary->file))
		adopt_file(binary);
	return elf_of(&binary->file);
}

OP_DEFINE_ORDER(by_start, struct op_section, op_cmp(a->start, b->start))

const struct op_section *op_binary_sections(struct op_binary *binary, size_t *n)
{
	const struct op_elf *elf = elf_with_code(binary);

	if (!elf && op_binary_debug_path(binary))
		elf = &binary->debug.elf;
	if (elf && first_time(binary, SECTIONS)) {
		op_vec_each(s, &elf->sections) {
			struct op_section section = { .name = s->name,
						      .size = s->span.size,
						      .vaddr = s->vaddr };

			if (op_elf_is_code(s) && section.size &&
			    op_binary_offset(binary, s->vaddr, &section.start))
				op_ignore_error(op_vec_push(&binary->sections, section));
		}
		op_vec_sort(&binary->sections, by_start);
	}
	*n = binary->sections.n;
	return binary->sections.v;
}

uint64_t op_binary_vaddr(const struct op_binary *binary, uint64_t offset)
{
	return op_ident_vaddr(&binary->ident, offset);
}

bool op_binary_offset(const struct op_binary *binary, uint64_t vaddr, uint64_t *offset)
{
	return op_loads_offset(binary->ident.loads, binary->ident.n_loads, vaddr, offset);
}

struct op_error *op_binary_read(struct op_binary *binary, uint64_t offset, void *to, size_t size)
{
	const struct op_elf *elf = elf_with_code(binary);
	struct op_span span = { .offset = offset, .size = size };

	if (!elf)
		return op_error_new(ENOENT, "name its directory with --image-path",
				    "the file that was profiled as %s was not found",
				    binary->ident.path);
	if (binary->ident.kind != OP_IMAGE_FILE || elf->type == ET_REL)
		span = op_elf_span_at(elf, op_binary_vaddr(binary, offset));
	if (span.size < size || !op_read_at(elf->fd, span.offset, to, size))
		return op_error_corrupt("%s has no code at offset %#llx", binary->file.path,
					(unsigned long long)offset);
	return NULL;
}

static op_must_check struct op_error *open_lines(struct op_binary *binary, const struct op_elf *elf)
{
	uint64_t code_start = UINT64_MAX;

	OP_TRY(op_dwarf_file_init(&binary->dwarf, elf));
	if (op_binary_shared_debug_path(binary)) {
		warn_once(binary, "cannot use the shared debug file", binary->shared.path,
			  op_dwarf_file_init(&binary->shared_dwarf, &binary->shared.elf));
		dwarf_setalt(binary->dwarf.dwarf, binary->shared_dwarf.dwarf);
	}
	op_vec_each(s, &elf->sections)
		if (op_elf_is_code(s))
			code_start = op_min(code_start, s->vaddr);
	binary->lines = op_lines_create(binary->dwarf.dwarf, code_start, &binary->strings);
	return binary->lines ? NULL : op_error_nomem();
}

static void warn_of_damage(struct op_binary *binary)
{
	const char *fault =
		binary->done & WARNING || !binary->lines ? NULL : op_lines_fault(binary->lines);

	if (fault)
		warn_once(binary, "cannot read all the debug information in",
			  file_with_dwarf(binary)->path, op_error_corrupt("%s", fault));
}

static void warn_of_missing_split_unit(struct op_binary *binary)
{
	const char *dwo = binary->lines ? op_lines_missing_dwo(binary->lines) : NULL;

	if (!dwo || !first_time(binary, SPLIT_WARNING))
		return;

	const char *path = file_with_dwarf(binary)->path;

	op_warn_of_file(binary->search.notices, "cannot show the inlined calls of", path,
			op_why_no_split_unit(dwo, path, binary->file.path));
}

bool op_binary_has_lines(struct op_binary *binary)
{
	if (!first_time(binary, LINES))
		return binary->lines || binary->go;

	const struct op_elf_file *file = file_with_dwarf(binary);
	const struct op_elf *elf = elf_of(&binary->file);

	if (file)
		warn_once(binary, "cannot read the debug information in", file->path,
			  open_lines(binary, &file->elf));
	if (elf) {
		binary->go = op_pclntab_open(elf, op_fd_reader(elf->fd));
		op_pclntab_find_inlines(binary->go, elf);
	}
	return binary->lines || binary->go;
}

bool op_binary_line(struct op_binary *binary, uint64_t offset, struct op_source_frame *out)
{
	if (!op_binary_has_lines(binary))
		return false;

	uint64_t vaddr = op_binary_vaddr(binary, offset);
	bool found = binary->lines && op_lines_find(binary->lines, vaddr, out);

	warn_of_damage(binary);
	return found || op_pclntab_line(binary->go, vaddr, &binary->strings, out);
}

size_t op_binary_inlines(struct op_binary *binary, uint64_t offset, struct op_source_frame *frames)
{
	if (!op_binary_has_lines(binary))
		return 0;

	uint64_t vaddr = op_binary_vaddr(binary, offset);
	size_t n = binary->lines ? op_lines_inlines(binary->lines, vaddr, frames) : 0;

	warn_of_damage(binary);
	warn_of_missing_split_unit(binary);
	if (n && frames[0].file)
		return n;
	return op_pclntab_inlines(binary->go, vaddr, &binary->strings, frames) ?: n;
}

const char *op_binary_fetch_source(struct op_binary *binary, const char *file)
{
	op_auto_free char *path =
		*file == '/' ? op_fetch(&binary->search, OP_FETCH_SOURCE, &binary->ident, file) :
			       NULL;

	return path ? op_strings_add(&binary->strings, path) : NULL;
}
