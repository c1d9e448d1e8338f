// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/generated.h"

/* All of a process's generated code counts as one function, which no direct call in a file names. */
#define GENERATED_FUNCTION 1

bool op_rule_from_jitdump(struct op_cfi *cfi, const struct op_jit_unwind *function,
			  const struct op_rule_site *site, struct op_rule_draft *out)
{
	uint64_t address = site->offset - !site->interrupted;
	struct op_buffer bytes = { 0 };
	struct op_fde fde;

	if (!op_jit_eh_frame(function, &bytes)) {
		op_buffer_deinit(&bytes);
		return false;
	}

	struct op_fdes *fdes = op_fdes_in_memory((uint8_t *)bytes.data, bytes.size,
						 function->eh_frame_address, site->word);
	bool is_covered = op_fdes_find(fdes, address, &fde);

	op_draft_init(out);
	out->function = GENERATED_FUNCTION;
	if (is_covered)
		op_cfi_rule(cfi, &fde, address, out);
	op_fdes_close(fdes);
	out->rule.flags |= OP_RULE_GENERATED;
	return is_covered && out->rule.end != OP_END_BAD_RULE;
}

struct live_source {
	struct op_live_code *live;
	const struct op_image *image;
	uint64_t time;
};

static size_t read_live(void *data, uint64_t address, void *to, size_t size)
{
	const struct live_source *source = data;

	return op_live_code_read(source->live, source->image, source->time, address, to, size);
}

/* A runtime's functions may pop or extend their caller's frame, which a frame pointer survives. */
static void prefer_frame_pointer(struct op_rule *rule, unsigned int word)
{
	if (rule->saved[0] != 2 || op_rule_return_slot(rule) != 1)
		return;
	if (rule->base == OP_REG_FP && rule->offset != 2 * (int32_t)word)
		return;
	rule->kind = OP_RULE_FRAME_POINTER;
	if (rule->base == OP_REG_FP)
		rule->offset = 0;
}

bool op_rule_from_live_code(struct op_live_code *live, uint64_t time,
			    const struct op_rule_site *site, struct op_rule_draft *out)
{
	struct live_source source = { .live = live, .image = site->image, .time = time };
	const struct op_code_range all = { .end = UINT64_MAX, .is_generated = true };
	struct op_code_window code;
	struct op_rule rule;

	op_draft_init(out);
	out->function = GENERATED_FUNCTION;
	out->rule = (struct op_rule){ .kind = OP_RULE_FRAME_POINTER, .flags = OP_RULE_GENERATED };
	op_code_window_init(&code, (struct op_file_reader){ .read = read_live, .data = &source },
			    site->word);
	if (!live || !op_code_window_at(&code, site->offset - !site->interrupted))
		return false;
	/* An interpreter pushes return addresses of its own choice, so that alone is no fault. */
	if (!site->interrupted &&
	    op_arch_call_before(&code, site->offset, &(uint64_t){ 0 }) == OP_CALL_NONE) {
		out->rule.flags |= OP_RULE_NO_CALL;
		return true;
	}

	enum op_code_evidence evidence =
		op_arch_rule_from_exit(&code, all, site->offset, site->interrupted, &rule);

	if (evidence < OP_CODE_FRAMELESS)
		return true;
	if (evidence == OP_CODE_FRAMELESS)
		rule = op_rule_end(OP_END_REWRITTEN);
	prefer_frame_pointer(&rule, site->word);
	out->rule = rule;
	out->rule.flags |= OP_RULE_GENERATED;
	return true;
}
