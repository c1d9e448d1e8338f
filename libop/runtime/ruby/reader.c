// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns what Ruby's recipe puts out into frames. */
#include <string.h>

#include "libop/runtime/chain.h"
#include "libop/runtime/readers.h"
#include "libop/runtime/ruby/objects.h"

enum {
	SYMBOLS_IDS = 16, /* in rb_symbols_t */
	ALLOCA_GAP_MAX = 256,
	THREAD_START_BYTES = 4096,
};

static bool try_ids(struct op_runtime *runtime, uint64_t address)
{
	struct op_ruby_state *state = runtime->state;
	struct op_ruby_text name;

	state->ids = runtime->bias + address;
	return op_ruby_id_name(runtime, '+', &name) && !strcmp(name.bytes, "+");
}

/* The table is made after the first samples, whose frames the recipe should have even so. */
static void find_ids(struct op_runtime *runtime)
{
	const struct op_ruby_layout *layout = runtime->layout;
	const struct op_references *data = &layout->symbol_data;
	struct op_ruby_state *state = runtime->state;

	for (uint32_t i = 0; !state->ids && i < data->n; i++)
		if (!try_ids(runtime, data->addresses[i]) &&
		    !try_ids(runtime, data->addresses[i] + SYMBOLS_IDS))
			state->ids = 0;
}

static bool ruby_attach(struct op_runtime *runtime)
{
	const struct op_ruby_layout *layout = runtime->layout;
	struct op_ruby_state *state = runtime->state;

	return op_tls_resolve(runtime, &layout->context, &state->context);
}

/* A run's host is the innermost frame of the loop or of compiled code that its vm_exec() led to. */
static void find_hosts(const struct op_runtime *runtime, const struct op_runtime_sample *sample,
		       struct op_chain *chain)
{
	const struct op_ruby_layout *layout = runtime->layout;
	const struct op_user_frame *frames = sample->frames;
	uint32_t host = UINT32_MAX;

	for (uint32_t i = 0; i < sample->n_frames; i++) {
		if (op_frame_is_in(runtime, &frames[i], &layout->vm_exec)) {
			op_chain_add_host(chain, op_min(host, i));
			host = UINT32_MAX;
		} else if (op_frame_is_in(runtime, &frames[i], &layout->vm_exec_core)) {
			host = op_min(host, i);
		} else if (op_frame_is_generated(&frames[i])) {
			host = op_min(host, i);
		} else if (frames[i].image != runtime->image && host != UINT32_MAX &&
			   op_frame_is_generated(&frames[host])) {
			/* Another library generated that code. */
			host = UINT32_MAX;
		}
	}
	if (host != UINT32_MAX)
		op_chain_add_host(chain, host);
}

static struct op_chain_frame convert(struct op_runtime *runtime, const struct op_ruby_frame *frame)
{
	bool has_code = frame->pc && !(frame->flags & OP_RUBY_C_FRAME) &&
			!op_ruby_frame_is(frame, OP_RUBY_KIND_DUMMY);
	struct op_chain_frame out = {
		.is_entry = has_code && frame->flags & OP_RUBY_FINISH,
		.is_hidden = !has_code && !op_ruby_frame_is(frame, OP_RUBY_KIND_C_METHOD),
	};
	uint32_t line = 0;

	if (!out.is_hidden)
		out.function = op_ruby_name(runtime, frame, &line);
	out.line = op_runtime_line(line);
	return out;
}

static void read_chain(struct op_runtime *runtime, const struct op_runtime_sample *sample,
		       struct op_chain *chain)
{
	const size_t size = sizeof(struct op_ruby_frame) / sizeof(uint64_t);
	bool is_rescuing = false;
	size_t at = 1;

	for (; at + size <= sample->n_words; at += size) {
		struct op_ruby_frame frame;

		memcpy(&frame, sample->words + at, sizeof(frame));

		struct op_chain_frame converted = convert(runtime, &frame);

		/* A clause of rescue or ensure has a frame of its own, but is a line of the next. */
		if (is_rescuing)
			converted.line = chain->frames[chain->n_frames - 1].line;
		is_rescuing = op_ruby_frame_is(&frame, OP_RUBY_KIND_RESCUE);
		converted.is_hidden |= is_rescuing;
		op_chain_add_frame(chain, converted);
	}
	chain->is_whole = at + 1 == sample->n_words && !sample->words[at];
}

/*
 * Before 3.3, the function that starts a thread has the VM's stack in its frame, a megabyte that no
 * copy gets past. Only the C library is beyond it, so once it is known, stacks end there.
 */
static void learn_thread_start(struct op_runtime *runtime, const struct op_runtime_sample *sample)
{
	const struct op_ruby_layout *layout = runtime->layout;
	const struct op_load *text = &layout->vm_exec.hot;
	uint32_t last = sample->n_frames - 1;

	if (sample->is_complete || !sample->n_words ||
	    sample->frames[last].image != runtime->image ||
	    sample->words[0] - sample->sps[last] > ALLOCA_GAP_MAX)
		return;

	uint64_t address = runtime->bias + sample->frames[last].offset - text->offset + text->vaddr;
	uint64_t start = op_min(address, runtime->managed_start ?: address);
	uint64_t end = op_max(address + 1, runtime->managed_end);

	if (end - start <= THREAD_START_BYTES) {
		runtime->managed_start = start;
		runtime->managed_end = end;
	}
}

static bool ruby_step(struct op_runtime *runtime, const struct op_runtime_sample *sample,
		      struct op_step_over *over, enum op_stack_end *end)
{
	uint64_t address = over->frame.ip - !over->frame.interrupted;
	bool starts_thread = address >= runtime->managed_start && address < runtime->managed_end;

	if (!starts_thread && !op_ruby_step_yjit(runtime, over))
		return false;
	*end = starts_thread ? OP_END_COMPLETE : OP_END_NOT_YET;
	return true;
}

static void ruby_place(struct op_runtime *runtime, const struct op_runtime_sample *sample)
{
	struct op_chain chain;

	op_chain_init(&chain, OP_LANGUAGE_RUBY);
	find_hosts(runtime, sample, &chain);
	find_ids(runtime);
	learn_thread_start(runtime, sample);
	read_chain(runtime, sample, &chain);
	/* Compiled code stores the program counter only before a call that may need it. */
	if (chain.n_hosts && chain.n_frames &&
	    op_frame_is_generated(&sample->frames[chain.hosts[0]]))
		chain.frames[0].line = 0;
	op_chain_place(runtime, sample, &chain);
}

const struct op_runtime_reader op_ruby_reader = {
	.name = "Ruby",
	.marker = "rb_current_receiver",
	.layout_size = sizeof(struct op_ruby_layout),
	.state_size = sizeof(struct op_ruby_state),
	.pace_ms = 5,
	.open = op_ruby_open,
	.attach = ruby_attach,
	.recipe = op_ruby_recipe,
	.step = ruby_step,
	.place = ruby_place,
};
