// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <xxhash.h>

#include "libop/base/buffer.h"
#include "libop/base/search.h"
#include "libop/base/table.h"
#include "libop/base/text.h"
#include "libop/base/vec.h"

enum {
	DEPTH_MAX = 512,
	RANGES_MAX = 16 << 20,
	/* Below this address, a line may be that of a function that the linker dropped. */
	DROPPED_MAX = 64 << 10,
};

struct range {
	uint64_t start, end;
	uint64_t max_end; /* once sorted, the highest end of this range and all before it */
	uint32_t owner; /* the index of a unit or of a scope */
	uint32_t depth; /* of inlining */
};

typedef OP_VEC(struct range) range_list;

/* A function, or an inlined call within @parent. */
struct die_scope {
	Dwarf_Die die;
	uint32_t parent;
};

struct unit {
	Dwarf_Die die;
	bool indexed;
	bool lacks_dwo; /* it is a skeleton, and its split unit was not found */
	OP_VEC(struct die_scope) scopes;
	range_list ranges;
	/* The linker puts functions that it dropped at 0, where their lines mix with others. */
	uint64_t dropped_end;
};

struct op_lines {
	uint64_t code_start;
	OP_VEC(struct unit) units;
	range_list ranges;
	size_t n_ranges;
	struct op_strings *strings;
	struct op_map paths; /* full paths, keyed by the address of libdw's string */
	const char *fault, *missing_dwo;
};

static void note_fault(struct op_lines *lines)
{
	if (!lines->fault)
		lines->fault = dwarf_errmsg(-1);
}

/* Returns whether @die has any code. */
static bool add_ranges(struct op_lines *lines, struct unit *unit, Dwarf_Die *die, range_list *to,
		       struct range range)
{
	size_t had = to->n;
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; lines->n_ranges < RANGES_MAX &&
			       (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;
	     lines->n_ranges++) {
		if (!range.start && lines->code_start)
			unit->dropped_end = op_max(unit->dropped_end, range.end);
		else if (range.start >= lines->code_start && range.start < range.end)
			op_ignore_error(op_vec_push(to, range));
	}
	return to->n > had;
}

OP_DEFINE_ORDER(by_start, struct range, op_cmp(a->start, b->start) ?: op_cmp(a->owner, b->owner))

static void sort_ranges(range_list *ranges)
{
	uint64_t max_end = 0;

	op_vec_sort(ranges, by_start);
	op_vec_each(range, ranges)
		range->max_end = max_end = op_max(max_end, range->end);
}

/* Finds @vaddr's deepest owner. Of duplicates, the linker keeps the first, as this does. */
static uint32_t owner_of(const range_list *ranges, uint64_t vaddr)
{
	const struct range *best = NULL;
	size_t n = op_partition_point(i, ranges->n, ranges->v[i].start <= vaddr);

	while (n-- && ranges->v[n].max_end > vaddr) {
		const struct range *r = &ranges->v[n];

		if (r->end > vaddr && (!best || r->depth > best->depth ||
				       (r->depth == best->depth && r->owner < best->owner)))
			best = r;
	}
	return best ? best->owner : OP_NONE;
}

struct op_lines *op_lines_create(Dwarf *dwarf, uint64_t code_start, struct op_strings *strings)
{
	struct op_lines *lines = calloc(1, sizeof(*lines));
	struct unit unit = { 0 };
	int result;

	if (!lines)
		return NULL;
	lines->code_start = code_start;
	lines->strings = strings;
	/* Ask every unit for its ranges, because clang and Go write no .debug_aranges. */
	for (Dwarf_CU *cu = NULL;
	     !(result = dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit.die, NULL));) {
		struct range range = { .owner = (uint32_t)lines->units.n };

		unit.dropped_end = 0;
		if (!op_vec_reserve(&lines->units, 1))
			break;
		if (unit.die.addr && add_ranges(lines, &unit, &unit.die, &lines->ranges, range))
			lines->units.v[lines->units.n++] = unit;
	}
	if (result < 0)
		note_fault(lines);
	sort_ranges(&lines->ranges);
	return lines;
}

void op_lines_destroy(struct op_lines *lines)
{
	if (!lines)
		return;
	op_vec_each(unit, &lines->units) {
		op_vec_deinit(&unit->scopes);
		op_vec_deinit(&unit->ranges);
	}
	op_vec_deinit(&lines->units);
	op_vec_deinit(&lines->ranges);
	op_map_deinit(&lines->paths);
	free(lines);
}

const char *op_lines_fault(const struct op_lines *lines)
{
	return lines->fault;
}

const char *op_lines_missing_dwo(const struct op_lines *lines)
{
	return lines->missing_dwo;
}

static bool may_hold_code(int tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return true;
	default:
		return false;
	}
}

/* Indexes the DIEs below @parent. @within gives the scope that encloses them, and its depth. */
static void index_children(struct op_lines *lines, struct unit *unit, Dwarf_Die *parent,
			   struct range within, int nesting)
{
	Dwarf_Die die;
	int result = nesting < DEPTH_MAX ? dwarf_child(parent, &die) : 1;

	for (; !result; result = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		bool inlined = tag == DW_TAG_inlined_subroutine && within.owner != OP_NONE;
		struct range inner = within;

		if (!may_hold_code(tag))
			continue;
		if (tag == DW_TAG_subprogram || inlined) {
			inner.owner = (uint32_t)unit->scopes.n;
			inner.depth = inlined ? within.depth + 1 : 0;
			if (!op_vec_reserve(&unit->scopes, 1))
				return;
			if (add_ranges(lines, unit, &die, &unit->ranges, inner) || inlined)
				unit->scopes.v[unit->scopes.n++] = (struct die_scope){
					.die = die, .parent = inlined ? within.owner : OP_NONE
				};
			else
				inner.owner = OP_NONE;
		}
		index_children(lines, unit, &die, inner, nesting + 1);
	}
	if (result < 0)
		note_fault(lines);
}

static void index_unit(struct op_lines *lines, struct unit *unit)
{
	Dwarf_Die split = { 0 };
	uint8_t type = 0;

	if (unit->indexed)
		return;
	unit->indexed = true;
	dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	index_children(lines, unit, type == DW_UT_skeleton && split.addr ? &split : &unit->die,
		       (struct range){ .owner = OP_NONE }, 0);
	sort_ranges(&unit->ranges);
	/* With -fsplit-dwarf-inlining, the skeleton has the inlined calls itself. */
	unit->lacks_dwo = type == DW_UT_skeleton && !split.addr && !unit->scopes.n;
}

static struct unit *unit_of(const struct op_lines *lines, uint64_t vaddr)
{
	uint32_t index = owner_of(&lines->ranges, vaddr);

	return index == OP_NONE ? NULL : &lines->units.v[index];
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned int name, uint32_t fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? fallback :
									    (uint32_t)value;
}

/* libdw's path may be relative to DW_AT_comp_dir, or may start with that directory already. */
static const char *full_path(struct op_lines *lines, struct unit *unit, const char *file)
{
	const char *known = file ? op_map_get(&lines->paths, (uintptr_t)file) : NULL;
	op_auto_buffer struct op_buffer path = { 0 };

	if (known || !file)
		return known;

	const char *dir = *file == '/' ? NULL : string_of(&unit->die, DW_AT_comp_dir);

	if (dir && *dir && !(op_starts_with(file, dir) && file[strlen(dir)] == '/'))
		op_put_format(&path, "%s/", dir);
	op_put_text(&path, file);
	for (char *dot; path.data && (dot = strstr(path.data, "/./"));)
		memmove(dot, dot + 2, strlen(dot + 2) + 1);
	known = path.failed ? NULL : op_strings_add(lines->strings, op_buffer_text(&path));
	if (known)
		op_ignore_error(op_map_set(&lines->paths, (uintptr_t)file, (void *)known));
	return known;
}

static bool find_line(struct op_lines *lines, struct unit *unit, uint64_t vaddr,
		      struct op_source_frame *out)
{
	Dwarf_Lines *all;
	size_t n;
	int number;

	*out = (struct op_source_frame){ 0 };
	if (dwarf_getsrclines(&unit->die, &all, &n)) {
		if (dwarf_hasattr(&unit->die, DW_AT_stmt_list))
			note_fault(lines);
		return false;
	}

	Dwarf_Line *line = vaddr < unit->dropped_end ? NULL : dwarf_getsrc_die(&unit->die, vaddr);

	if (!line || dwarf_lineno(line, &number))
		return false;
	out->file = full_path(lines, unit, dwarf_linesrc(line, NULL, NULL));
	out->line = (uint32_t)op_max(number, 0);
	return out->file;
}

bool op_lines_find(struct op_lines *lines, uint64_t vaddr, struct op_source_frame *out)
{
	struct unit *unit = unit_of(lines, vaddr);

	if (unit && vaddr < DROPPED_MAX)
		index_unit(lines, unit);
	return unit && find_line(lines, unit, vaddr, out);
}

static const char *function_name(Dwarf_Die *die)
{
	const char *mangled =
		string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_MIPS_linkage_name);

	return mangled ?: string_of(die, DW_AT_name);
}

static uint32_t declared_line(Dwarf_Die *die)
{
	int line;

	return dwarf_decl_line(die, &line) ? 0 : (uint32_t)op_max(line, 0);
}

/*
 * Only the file's base name counts, since each unit may reach one header by another path.
 * dwarf_decl_file() is avoided, because libdw 0.188 aborts in it for a split unit.
 */
static uint32_t definition_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word file;
	Dwarf_Die unit;
	int line;

	if (dwarf_decl_line(die, &line) ||
	    dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &file) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return 0;

	const char *name = op_basename(dwarf_filesrc(files, file, NULL, NULL) ?: "");

	return XXH32(name, strlen(name), (uint32_t)line);
}

static struct op_source_frame call_site(struct op_lines *lines, struct unit *unit, Dwarf_Die *call)
{
	struct op_source_frame site = { .line = number_of(call, DW_AT_call_line, 0) };
	uint32_t file = number_of(call, DW_AT_call_file, OP_NONE);
	Dwarf_Files *files;
	size_t n;

	if (!dwarf_getsrcfiles(&unit->die, &files, &n) && file < n)
		site.file = full_path(lines, unit, dwarf_filesrc(files, file, NULL, NULL));
	return site;
}

size_t op_lines_inlines(struct op_lines *lines, uint64_t vaddr, struct op_source_frame *frames)
{
	struct unit *unit = unit_of(lines, vaddr);
	size_t n = 0;

	if (!unit)
		return 0;
	index_unit(lines, unit);
	if (unit->lacks_dwo && !lines->missing_dwo)
		lines->missing_dwo = full_path(lines, unit,
					       string_of(&unit->die, DW_AT_dwo_name) ?:
						       string_of(&unit->die, DW_AT_GNU_dwo_name));

	bool has_line = find_line(lines, unit, vaddr, &frames[0]);
	uint32_t index = owner_of(&unit->ranges, vaddr);

	if (index == OP_NONE)
		return has_line;
	for (struct die_scope *scope = &unit->scopes.v[index];;
	     scope = &unit->scopes.v[scope->parent]) {
		frames[n].function = function_name(&scope->die);
		frames[n].start_line = declared_line(&scope->die);
		frames[n].definition = scope->parent == OP_NONE ? 0 : definition_of(&scope->die);
		if (scope->parent == OP_NONE)
			return n + 1;
		/* If the chain is too long, reuse the last frame, so that it ends as the caller. */
		n += n < OP_INLINE_MAX - 1;
		frames[n] = call_site(lines, unit, &scope->die);
	}
}
