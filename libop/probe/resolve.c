// SPDX-License-Identifier: GPL-2.0-or-later
/* Resolves probe specifications to a set of functions and probe points. */
#include <inttypes.h>
#include <stddef.h>

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/probe/exits.h"
#include "libop/probe/kernel.h"
#include "libop/probe/match.h"
#include "libop/probe/set.h"
#include "libop/probe/spec.h"
#include "libop/probe/symbols.h"

/* Maps a file and an address to a function. For the kernel, @address is the interned name. */
struct known_function {
	const struct op_probe_file *file;
	uint64_t address;
	uint32_t function;
};

struct resolver {
	struct op_probe_set *set;
	bool count_only;
	struct op_exit_finder exits;
	struct op_kernel_names kernel;
	struct op_table known;
	size_t usable; /* how many functions of the current specification can be probed */
};

static void resolver_deinit(struct resolver *r)
{
	op_exit_finder_deinit(&r->exits);
	op_kernel_names_deinit(&r->kernel);
	op_table_deinit(&r->known);
}

static op_must_check struct op_error *add_point(struct op_probe_set *set,
						struct op_probe_function *function,
						const struct op_code_place *place, bool is_exit)
{
	uint32_t number = (uint32_t)(function - set->functions.v);
	struct op_probe_point key = { .file = place->file, .offset = place->address }, *point;
	bool added;

	if (place->file && !op_probe_file_offset(place->file, place->address, &key.offset))
		return NULL;
	point = op_table_put(&set->points, &key, &added);
	OP_TRY_ALLOC(point);
	if (added) {
		point->function = place->file ? OP_NONE : number;
		point->needed_by = number;
		point->length = (uint8_t)place->length;
	}
	if (is_exit) {
		point->is_exit = true;
		point->last_step = place->last_step;
		return op_vec_push(&function->exits, op_table_index(&set->points, point));
	}
	if (point->is_entry)
		function->refused = "another probe is at that instruction";
	else
		point->function = number;
	point->is_entry = true;
	return NULL;
}

static op_must_check struct op_error *place_in_kernel(struct resolver *r,
						      struct op_probe_function *function)
{
	/* The kernel is probed by name, so the entry and the exit only need distinct keys. */
	struct op_code_place place = { .address = 2 * (uint64_t)(function - r->set->functions.v) };

	function->refused =
		op_kernel_names_why_refused(&r->kernel, function->symbol, function->by_glob);
	if (function->refused)
		return NULL;
	OP_TRY(add_point(r->set, function, &place, false));
	function->timed = !r->count_only && !function->address;
	place.address++;
	return function->timed ? add_point(r->set, function, &place, true) : NULL;
}

OP_DEFINE_ORDER(by_number, uint32_t, op_cmp(*a, *b))

static op_must_check struct op_error *place_exits(struct resolver *r,
						  struct op_probe_function *function)
{
	op_auto_vec op_code_places exits = { 0 };

	if (function->is_go && function->file->word_size != 8) {
		function->untimed = r->count_only ? NULL : "32-bit goroutines cannot be told apart";
		return NULL;
	}
	/* A function that jumps to its own entry needs exits even to count its calls. */
	if (r->count_only && !function->loops)
		return NULL;
	OP_TRY(op_find_exits(&r->exits, function->file, function->address, &exits));
	op_vec_each(place, &exits)
		OP_TRY(add_point(r->set, function, place, true));
	op_vec_sort(&function->exits, by_number);
	function->timed = !r->count_only && exits.n;
	if (!r->count_only && !exits.n)
		function->untimed = "it never returns, or only by way of a function pointer";
	return NULL;
}

static op_must_check struct op_error *place_in_file(struct resolver *r,
						    struct op_probe_function *function,
						    const struct op_probe_symbol *enclosing)
{
	op_cleanup(op_body_deinit) struct op_body body = { 0 };
	bool whole = function->address == enclosing->address && !op_is_fragment(function->name);

	OP_TRY(op_read_body(function->file, enclosing, &body));
	function->is_go = op_probe_file_is_go(function->file, enclosing->address);

	const struct op_body_insn *at =
		whole ? op_body_entry(&body, function->is_go, &function->loops) :
			op_body_at(&body, function->address);

	if (op_why_unprobeable(function->file->word_size))
		function->refused = op_why_unprobeable(function->file->word_size);
	else if (whole && !at)
		function->refused = "the kernel cannot step over its first instructions";
	else if (function->address - enclosing->address >= body.size)
		function->refused = "that is past the end of the function";
	else if (!at)
		function->refused = "that is not the start of an instruction";
	else if (!at->insn.probeable)
		function->refused = "the kernel cannot step over that instruction";
	else
		OP_TRY(add_point(r->set, function,
				 &(struct op_code_place){ .file = function->file,
							  .address = at->address,
							  .length = at->insn.length },
				 false));
	return whole && !function->refused ? place_exits(r, function) : NULL;
}

/* Adds a probe at @offset bytes into @symbol, unless the set has it already. */
static op_must_check struct op_error *add_function(struct resolver *r,
						   struct op_probe_function function,
						   const struct op_probe_symbol *symbol,
						   uint64_t offset)
{
	struct op_probe_set *set = r->set;
	op_auto_free char *name = op_format(offset ? "%.*s+%#" PRIx64 : "%.*s",
					    (int)strcspn(symbol->name, "@"), symbol->name, offset);
	bool added;

	function.name = name ? op_strings_add(&set->strings, name) : NULL;
	function.symbol = op_strings_add(&set->strings, symbol->name);
	function.address = symbol->address + offset;

	const struct known_function key = { .file = function.file,
					    .address = function.file ? function.address :
								       (uintptr_t)function.name };
	struct known_function *known = op_table_put(&r->known, &key, &added);

	OP_TRY_ALLOC(function.name && function.symbol && known);
	if (added) {
		known->function = (uint32_t)set->functions.n;
		OP_TRY(op_vec_push(&set->functions, function));
	}

	struct op_probe_function *kept = &set->functions.v[known->function];

	if (added && !kept->refused)
		OP_TRY(kept->file ? place_in_file(r, kept, symbol) : place_in_kernel(r, kept));
	kept->by_glob &= function.by_glob;
	r->usable += !kept->refused;
	return kept->refused && !kept->by_glob ? op_probe_refusal(kept, kept->refused) : NULL;
}

/* An IFUNC's symbol is its resolver, which only the loader calls. Probe what it may return. */
static op_must_check struct op_error *add_variants(struct resolver *r,
						   struct op_probe_function function,
						   const struct op_probe_symbol *resolver,
						   uint64_t offset)
{
	op_auto_vec op_addresses variants = { 0 };
	struct op_probe_symbol variant;

	if (!offset)
		OP_TRY(op_find_variants(function.file, resolver->address, &variants));
	op_vec_each(address, &variants) {
		OP_TRY(op_probe_file_function(function.file, *address, &variant));
		variant.name = resolver->name;
		OP_TRY(add_function(r, function, &variant, 0));
	}
	function.refused = "which code it stands for is chosen when the program starts";
	return variants.n ? NULL : add_function(r, function, resolver, offset);
}

static op_must_check struct op_error *add_address(struct resolver *r, struct op_probe_file *file,
						  uint64_t address)
{
	struct op_probe_symbol enclosing;
	uint64_t offset;

	/* A number that is not an address of code may be an offset in the file. */
	if (!op_probe_file_offset(file, address, &offset))
		op_probe_file_address(file, address, &address);
	OP_TRY(op_probe_file_function(file, address, &enclosing));
	if (!enclosing.size)
		return op_error_new(EINVAL, "'objdump -d' shows the addresses",
				    "cannot probe %s:%#" PRIx64 ": no function is known there",
				    file->path, address);

	op_auto_free char *unnamed =
		op_format("%s+%#" PRIx64, op_basename(file->path), enclosing.address);

	enclosing.name = enclosing.name ?: unnamed;
	OP_TRY_ALLOC(enclosing.name);
	return add_function(r, (struct op_probe_function){ .file = file }, &enclosing,
			    address - enclosing.address);
}

/* Adds the functions of @file, or if that is NULL, of the kernel. */
static op_must_check struct op_error *
add_matches(struct resolver *r, const struct op_probe_spec *spec, struct op_probe_file *file)
{
	op_auto_vec op_probe_symbols matches = { 0 };
	struct op_probe_function prototype = { .file = file };

	if (file)
		OP_TRY(op_probe_file_list(file));
	OP_TRY(file ? op_match_functions(&file->symbols, spec->function, &matches,
					 &prototype.by_glob) :
		      op_kernel_names_match(&r->kernel, spec->function, &matches,
					    &prototype.by_glob));
	r->usable = 0;
	op_vec_each(symbol, &matches)
		OP_TRY(symbol->indirect ? add_variants(r, prototype, symbol, spec->offset) :
					  add_function(r, prototype, symbol, spec->offset));
	if (r->usable)
		return NULL;
	return op_error_new(
		ENOENT, "it may have been inlined; 'ophelp --probes=WHERE:*' lists what is there",
		"%s has no function %s%s", file ? file->path : "the kernel", spec->function,
		matches.n ? " that can be probed" : "");
}

static op_must_check struct op_error *add_spec(struct resolver *r, const char *text)
{
	op_cleanup(op_probe_spec_deinit) struct op_probe_spec spec = { 0 };
	struct op_loader *loader = &r->set->loader;
	struct op_probe_file *file;

	OP_TRY(op_probe_spec_parse(text, &spec));
	if (spec.place == OP_PROBE_IN_KERNEL)
		return add_matches(r, &spec, NULL);

	bool by_path = spec.place == OP_PROBE_IN_PATH;

	OP_TRY(by_path ? op_loader_open(loader, spec.where, &file) :
			 op_loader_find(loader, spec.where, &file));
	if (!spec.function)
		return add_address(r, file, spec.offset);

	struct op_error *err = add_matches(r, &spec, file);

	/* A name stands for that file in every process, and one of them must have the function. */
	while (!by_path && (!err || err->code == ENOENT) &&
	       (file = op_loader_namesake(loader, file))) {
		struct op_error *next = add_matches(r, &spec, file);

		if (next && next->code == ENOENT) {
			op_error_destroy(next);
		} else {
			op_error_destroy(err);
			err = next;
		}
	}
	return err;
}

struct op_error *op_probe_set_resolve(struct op_probe_set *set,
				      const struct op_probe_options *options)
{
	op_cleanup(resolver_deinit) struct resolver r = {
		.set = set,
		.count_only = options->count_only,
		.known = OP_TABLE_INIT(struct known_function,
				       offsetof(struct known_function, function)),
	};

	op_exit_finder_init(&r.exits, &set->loader);
	set->points =
		OP_TABLE_INIT(struct op_probe_point, offsetof(struct op_probe_point, function));
	OP_TRY(op_loader_init(&set->loader, &options->scope));
	for (size_t i = 0; i < options->n_specs; i++)
		OP_TRY(add_spec(&r, options->specs[i]));
	return NULL;
}
