// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/rule_finder.h"

#include <dwarf.h>

#include "libop/unwind/go.h"

/* The search for the rule of one site. */
struct lookup {
	const struct op_rule_site *site;
	struct op_unwind_file *file;
	struct op_cfi *cfi;
	struct op_code_window code;
	uint64_t inside; /* the offset of a byte of the instruction; a call may end its function */
	uint64_t vaddr; /* of that byte */
	struct op_fde fde;
	bool has_fde;
};

bool op_rule_finder_init(struct op_rule_finder *finder)
{
	*finder = (struct op_rule_finder){ .cfi = { op_cfi_create(4), op_cfi_create(8) } };
	return finder->cfi[0] && finder->cfi[1];
}

void op_rule_finder_deinit(struct op_rule_finder *finder)
{
	op_unwind_files_deinit(&finder->files);
	op_cfi_destroy(finder->cfi[0]);
	op_cfi_destroy(finder->cfi[1]);
}

/* Whether calls lead to the start of @fde. The cold part of a function starts with a frame. */
static bool starts_at_entry(struct op_cfi *cfi, const struct op_fde *fde, unsigned int word)
{
	struct op_rule_draft first;

	op_cfi_rule(cfi, fde, fde->start, &first);
	return op_rule_is_without_frame(&first.rule, word);
}

static bool is_empty_fde(const struct op_fde *fde)
{
	for (size_t i = 0; i < fde->instructions_size; i++)
		if (fde->instructions[i] != DW_CFA_nop)
			return false;
	return true;
}

static bool rule_by_return(struct lookup *l, struct op_code_range function, struct op_rule *out)
{
	return op_arch_rule_from_return(&l->code, function, l->site->offset, l->site->interrupted,
					out);
}

static bool rule_by_entry(struct lookup *l, struct op_code_range function, struct op_rule *out)
{
	return starts_at_entry(l->cfi, &l->fde, l->site->word) &&
	       op_arch_rule_from_entry(&l->code, function, l->site->offset, out);
}

/*
 * The unwinder of C++ exceptions overwrites its own saved registers and return address with those
 * of the handler, and then pops them. Its FDE describes neither.
 */
static bool is_landing(struct lookup *l, struct op_code_range function, const struct op_rule *rule)
{
	struct op_rule by_entry;

	if (!op_arch_may_land_exceptions(op_fde_saved_columns(&l->fde), l->site->word))
		return false;
	return op_arch_only_lands(&l->code, function, l->site->offset) ||
	       (rule->base != OP_REG_FP && rule_by_entry(l, function, &by_entry) &&
		by_entry.end == OP_END_REWRITTEN);
}

static bool is_leaping(struct lookup *l, struct op_code_range function, const struct op_rule *rule)
{
	static const struct op_rule without_frame = { .kind = OP_RULE_PLAIN, .base = OP_REG_SP };

	/* The last rows of longjmp()'s FDE show no switch, since the link register is loaded. */
	if (OP_HAS_LINK_REGISTER && rule->kind == OP_RULE_PROGRAM && !rule->flags)
		rule = &without_frame;
	return l->site->interrupted &&
	       (rule->flags & OP_RULE_SWITCHES ||
		(rule->kind == OP_RULE_PLAIN &&
		 op_arch_is_leaping(&l->code, function, l->site->offset, rule)));
}

/* The entry point is outermost unless it returns, as that of some libraries does. */
static bool is_in_entry_point(struct lookup *l)
{
	struct op_rule rule;

	return l->file->entry && op_arch_runs_to(&l->code, l->file->entry, l->site->offset) &&
	       !op_arch_rule_from_return(&l->code, OP_ALL_CODE, l->file->entry, true, &rule);
}

static bool find_fde(const struct op_unwind_file *file, uint64_t offset, struct op_fde *fde)
{
	uint64_t vaddr;

	return op_loads_vaddr(file->loads, OP_LOADS_MAX, offset, &vaddr) &&
	       op_fdes_find(file->fdes, vaddr, fde);
}

static void prefer_instructions(struct lookup *l, struct op_code_range function,
				struct op_rule *rule)
{
	struct op_rule by_entry;

	if (rule_by_entry(l, function, &by_entry) && by_entry.kind == OP_RULE_PLAIN)
		*rule = by_entry;
	else
		rule_by_return(l, function, rule);
}

static void rule_from_fde(struct lookup *l, struct op_rule_draft *out)
{
	uint64_t start = l->inside - (l->vaddr - l->fde.start);
	struct op_code_range function = { start, start + l->fde.size, .is_function = true };
	struct op_rule *rule = &out->rule;
	bool is_plain = op_cfi_rule(l->cfi, &l->fde, l->vaddr, out);

	if (rule->flags & OP_RULE_TRAMPOLINE || rule->end == OP_END_COMPLETE)
		return;
	/* An FDE may call the frame outermost only after a landing pad. */
	if (l->site->offset == l->file->entry && l->site->interrupted && is_in_entry_point(l)) {
		*rule = op_rule_end(OP_END_COMPLETE);
		return;
	}
	out->function = start;
	if (is_leaping(l, function, rule) || (!is_plain && is_landing(l, function, rule))) {
		*rule = op_rule_end(OP_END_REWRITTEN);
	} else if (l->site->distrusts_fde ||
		   (OP_HAS_LINK_REGISTER && rule->end == OP_END_BAD_RULE)) {
		if (!rule_by_return(l, function, rule) && !rule_by_entry(l, function, rule))
			*rule = op_rule_end(OP_END_BAD_RULE);
	} else if (op_rule_is_without_frame(rule, l->site->word) && is_empty_fde(&l->fde)) {
		/*
		 * It may belong to assembly code whose pushes nobody described. If the FDE is true,
		 * the function's own instructions give the same rule.
		 */
		if (!op_arch_rule_from_entry(&l->code, function, l->site->offset, rule))
			rule_by_return(l, function, rule);
	} else if (l->site->interrupted && rule->kind == OP_RULE_PLAIN &&
		   op_arch_fde_may_lag(l->fde.cie->code_alignment_factor)) {
		prefer_instructions(l, function, rule);
	}
}

static bool rule_from_tables(struct lookup *l, struct op_rule_draft *out)
{
	const struct op_rule_site *site = l->site;

	if (!op_loads_vaddr(l->file->loads, OP_LOADS_MAX, l->inside, &l->vaddr))
		return false;
	if (op_go_rule(l->file->go, l->vaddr, site->word, out)) {
		uint8_t keeps_chain = out->rule.flags & OP_RULE_FP_CHAIN;

		/* Before it switches stacks, and after it switches back, the frame is ordinary. */
		if (site->interrupted && out->rule.end == OP_END_COPY)
			op_arch_rule_from_return(&l->code, OP_ALL_CODE, site->offset, true,
						 &out->rule);
		out->rule.flags |= keeps_chain;
		/* Go's runtime enters functions by jumps, and makes up return addresses. */
		out->callee = 0;
		return true;
	}
	l->has_fde = op_fdes_find(l->file->fdes, l->vaddr, &l->fde);
	if (l->has_fde)
		rule_from_fde(l, out);
	return l->has_fde;
}

static void rule_from_code(struct lookup *l, struct op_rule_draft *out)
{
	struct op_code_range gap = op_unwind_file_range(l->file, l->inside);
	uint64_t offset = l->site->offset;
	struct op_rule *rule = &out->rule;

	/* Code after the entry point's FDE is not part of it, though its last call seems to return there. */
	if (is_in_entry_point(l) && !find_fde(l->file, l->file->entry, &(struct op_fde){ 0 })) {
		*rule = op_rule_end(OP_END_COMPLETE);
		return;
	}

	enum op_code_evidence evidence =
		op_arch_rule_from_exit(&l->code, gap, offset, l->site->interrupted, rule);

	struct op_code_range function = op_arch_between_prologues(&l->code, gap, l->inside);

	out->function = function.start;
	if (evidence >= OP_CODE_LEAVE)
		return;
	if (evidence != OP_CODE_FRAMELESS &&
	    op_arch_rule_from_prologue(&l->code, gap, offset, l->site->interrupted, rule)) {
		if (is_leaping(l, gap, rule))
			*rule = op_rule_end(OP_END_REWRITTEN);
		return;
	}
	if (evidence >= OP_CODE_SWITCH ||
	    (l->site->interrupted && op_arch_follows_switch(&l->code, gap, offset))) {
		*rule = op_rule_end(OP_END_REWRITTEN);
		return;
	}

	enum op_dispatch dispatch = op_arch_dispatch_at(&l->code, function, offset);

	if (dispatch == OP_DISPATCH_SURELY) {
		*rule = op_rule_by_frame_pointer(l->site->word);
		return;
	}
	if (evidence != OP_CODE_TAIL_JUMP || dispatch == OP_DISPATCH_MAYBE)
		*rule = (struct op_rule){ 0 };
	rule->kind = OP_RULE_GUESS;
}

/*
 * A fiber often starts with the address of a function as its return address. The function before
 * that one may end in a call that never returns, and would then seem to be the caller.
 */
static bool may_be_planted(struct lookup *l, const struct op_rule *rule)
{
	uint64_t offset = l->site->offset;

	if (l->site->interrupted || rule->kind == OP_RULE_END ||
	    rule->flags & (OP_RULE_TRAMPOLINE | OP_RULE_FP_CHAIN))
		return false;
	if (l->has_fde && l->vaddr + 1 < l->fde.start + l->fde.size)
		return false;
	return op_unwind_file_range(l->file, offset).is_function ||
	       op_arch_is_prologue(&l->code, offset);
}

static void find_rule(struct lookup *l, struct op_rule_draft *out)
{
	const struct op_rule_site *site = l->site;

	if (op_arch_idiom(&l->code, site->offset, site->interrupted, out))
		return;

	/* A return address must follow a call, except in a signal trampoline or outermost frame. */
	bool is_possible = site->interrupted || op_arch_call_before(&l->code, site->offset,
								    &out->callee) != OP_CALL_NONE;

	if (rule_from_tables(l, out))
		is_possible |=
			out->rule.flags & OP_RULE_TRAMPOLINE || out->rule.end == OP_END_COMPLETE;
	else if (is_possible)
		rule_from_code(l, out);
	if (out->rule.flags & OP_RULE_TRAMPOLINE)
		out->callee = 0;
	if (!is_possible) {
		out->rule = op_rule_end(OP_END_BAD_RULE);
		out->rule.flags = OP_RULE_NO_CALL;
	} else if (may_be_planted(l, &out->rule)) {
		out->rule.flags |= OP_RULE_NO_CALL;
	}
}

/* Returns false if the file was touched since its tables were read, and another try may do. */
static bool try_rule(struct op_rule_finder *finder, const struct op_rule_site *site,
		     struct op_rule_draft *out)
{
	struct lookup l = { .site = site,
			    .file = op_unwind_file_get(&finder->files, site->image),
			    .cfi = finder->cfi[site->word == 8],
			    .inside = site->offset - !site->interrupted };
	bool is_usable = l.file && l.file->machine == op_arch_machine(site->word);

	op_draft_init(out);
	if (is_usable) {
		op_code_window_init(&l.code, l.file->reader, site->word);
		find_rule(&l, out);
	}

	enum op_file_state state =
		l.file ? op_unwind_file_put(l.file, finder->time) : OP_FILE_CHANGED;

	if (!is_usable || state != OP_FILE_UNCHANGED) {
		op_draft_init(out);
		out->rule = op_rule_end(OP_END_NO_FILE);
	}
	return state != OP_FILE_TOUCHED;
}

void op_rule_finder_rule(struct op_rule_finder *finder, const struct op_rule_site *site,
			 struct op_rule_draft *out)
{
	for (int i = 0; i < OP_IMAGE_READ_TRIES; i++)
		if (try_rule(finder, site, out))
			return;
}

/* An exception may land in the cold part of a function, to which no jump leads. */
static bool is_cold_part(struct op_rule_finder *finder, struct op_unwind_file *file,
			 uint64_t offset, unsigned int word)
{
	struct op_fde fde;

	return find_fde(file, offset, &fde) && !starts_at_entry(finder->cfi[word == 8], &fde, word);
}

static enum op_reach find_reach(struct op_rule_finder *finder, struct op_unwind_file *file,
				const struct op_rule_site *caller, struct op_image *image,
				uint64_t offset)
{
	bool is_same_file = image == caller->image;
	enum op_reach reach = OP_REACH_POSSIBLE;
	struct op_code_range goal = { 0 };
	struct op_code_window code;
	uint64_t target;

	op_code_window_init(&code, file->reader, caller->word);
	if (is_same_file)
		goal = op_unwind_file_range(file, offset);
	if (is_same_file && !goal.is_function)
		goal = op_arch_between_prologues(&code, goal, offset);
	if (op_arch_call_before(&code, caller->offset, &target) == OP_CALL_DIRECT)
		reach = op_reach(&finder->reaches, file, &code, target, goal);
	if (reach == OP_REACH_NEVER && is_same_file &&
	    is_cold_part(finder, file, offset, caller->word))
		return OP_REACH_POSSIBLE;
	return reach;
}

enum op_reach op_rule_finder_reach(struct op_rule_finder *finder, const struct op_rule_site *caller,
				   struct op_image *image, uint64_t offset)
{
	enum op_file_state state = OP_FILE_TOUCHED;
	enum op_reach reach = OP_REACH_POSSIBLE;

	for (int i = 0; i < OP_IMAGE_READ_TRIES && state == OP_FILE_TOUCHED; i++) {
		struct op_unwind_file *file = op_unwind_file_get(&finder->files, caller->image);

		if (!file)
			return OP_REACH_POSSIBLE;
		reach = find_reach(finder, file, caller, image, offset);
		state = op_unwind_file_put(file, finder->time);
	}
	/* Other contents cannot vouch for the call, and a truncated stack is better than a false one. */
	return state == OP_FILE_UNCHANGED ? reach : OP_REACH_NEVER;
}
