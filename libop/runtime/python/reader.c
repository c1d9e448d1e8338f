// SPDX-License-Identifier: GPL-2.0-or-later
/* CPython's reader, which gives each frame to the call of the interpreter's loop that ran it. */
#include "libop/runtime/readers.h"

#include "libop/base/search.h"
#include "libop/runtime/python/code.h"
#include "libop/runtime/python/object.h"

enum {
	FRAME_WORDS = sizeof(struct op_python_frame) / sizeof(uint64_t),
	FIELDS_WORDS = 1 + sizeof(struct op_python_code_fields) / sizeof(uint64_t),
	MARK_WORDS = 2,
};

struct placing {
	struct op_runtime *runtime;
	const struct op_runtime_sample *sample;
	uint32_t next_host; /* no native frame before this one is left to host anything */
};

/* The frames up to the next mark. */
struct frame_run {
	uint32_t at, n; /* the index of the first one's words, and their number */
	bool has_mark;
	uint64_t mark;
};

static bool has_fields(const struct op_runtime_sample *sample, uint32_t at)
{
	return at + FRAME_WORDS + FIELDS_WORDS <= sample->n_words &&
	       sample->words[at + FRAME_WORDS] == OP_PYTHON_FIELDS;
}

static uint32_t after_frame(const struct op_runtime_sample *sample, uint32_t at)
{
	return at + FRAME_WORDS + (has_fields(sample, at) ? FIELDS_WORDS : 0);
}

static struct frame_run next_run(const struct op_runtime_sample *sample, uint32_t *at)
{
	struct frame_run run = { .at = *at };

	for (; *at + FRAME_WORDS <= sample->n_words && sample->words[*at] > OP_PYTHON_FIELDS;
	     *at = after_frame(sample, *at))
		run.n++;
	run.has_mark = *at + MARK_WORDS <= sample->n_words && !sample->words[*at];
	if (run.has_mark)
		run.mark = sample->words[*at + 1];
	*at += MARK_WORDS;
	return run;
}

static bool is_loop(const struct placing *p, uint32_t index)
{
	const struct op_python_layout *layout = p->runtime->layout;

	return op_frame_is_in(p->runtime, &p->sample->frames[index], &layout->loop);
}

/* Returns the next call of the loop, or OP_HOST_UNSEEN. */
static uint32_t take_loop(struct placing *p)
{
	while (p->next_host < p->sample->n_frames)
		if (is_loop(p, p->next_host++))
			return p->next_host - 1;
	return OP_HOST_UNSEEN;
}

static void add_unknown(const struct placing *p, uint32_t host)
{
	op_runtime_add_frame(p->runtime, host, op_runtime_unknown(OP_LANGUAGE_PYTHON), 0);
}

/* The chain broke off, so what the remaining calls of the loop ran is not known. */
static void mark_rest_unknown(struct placing *p)
{
	for (uint32_t host; (host = take_loop(p)) != OP_HOST_UNSEEN;)
		add_unknown(p, host);
}

static void drop_innermost(const struct placing *p, struct frame_run *run)
{
	run->at = after_frame(p->sample, run->at);
	run->n--;
}

static void add_innermost(const struct placing *p, uint32_t host, struct frame_run *run)
{
	const uint64_t *words = p->sample->words + run->at;

	op_python_add_frame(
		p->runtime, host, (const struct op_python_frame *)words,
		has_fields(p->sample, run->at) ? (const void *)(words + FRAME_WORDS + 1) : NULL);
	drop_innermost(p, run);
}

static void add_run(const struct placing *p, uint32_t host, struct frame_run *run)
{
	while (run->n)
		add_innermost(p, host, run);
}

/* Before 3.11 the frames and the calls of the loop pair off. */
static void place_in_order(struct placing *p)
{
	struct frame_run run = next_run(p->sample, &(uint32_t){ 0 });
	uint32_t n_loops = 0, host = OP_HOST_UNSEEN;

	if (run.has_mark && run.mark != OP_PYTHON_END)
		run = (struct frame_run){ 0 };
	for (uint32_t i = 0; i < p->sample->n_frames; i++)
		n_loops += is_loop(p, i);
	/* The innermost call has not linked its frame yet, or has unlinked it. */
	for (; run.has_mark && n_loops > run.n && (p->sample->is_late || n_loops == run.n + 1);
	     n_loops--)
		take_loop(p);
	/* Frames that were read later may include calls that were made since. */
	while (p->sample->is_late && p->sample->is_complete && run.has_mark && run.n > n_loops)
		drop_innermost(p, &run);

	/* No call of the loop is left to show a break that lies beyond a truncated native stack. */
	bool breaks_unseen = !run.has_mark && !p->sample->is_complete && run.n && run.n >= n_loops;

	while (run.n) {
		uint32_t next = take_loop(p);

		host = next == OP_HOST_UNSEEN && p->sample->is_complete ? host : next;
		add_innermost(p, host, &run);
	}
	if (breaks_unseen)
		add_unknown(p, OP_HOST_UNSEEN);
	if (!run.has_mark)
		mark_rest_unknown(p);
}

/* Finds the native frame that holds @address, if that is a call of the loop, or may be. */
static bool take_host_at(struct placing *p, uint64_t address, uint32_t *host)
{
	const struct op_runtime_sample *sample = p->sample;
	uint32_t above =
		(uint32_t)op_partition_point(i, sample->n_frames, sample->sps[i] <= address);

	*host = OP_HOST_UNSEEN;
	/* An optimiser may have split the loop into more parts than are known. */
	if (above > p->next_host &&
	    (is_loop(p, above - 1) || (!sample->is_late && above < sample->n_frames &&
				       sample->frames[above - 1].image == p->runtime->image))) {
		*host = above - 1;
		p->next_host = above;
		return true;
	}
	if (above < sample->n_frames || sample->is_complete)
		return false;
	p->next_host = above;
	return true;
}

/* From 3.11 a call of the loop runs many frames, and the chain tells where on the stack it is. */
static void place_by_address(struct placing *p)
{
	struct frame_run run;
	uint32_t at = 0, host;

	while ((run = next_run(p->sample, &at)).has_mark && run.mark != OP_PYTHON_CYCLE) {
		if (run.mark == OP_PYTHON_END && !run.n)
			return;
		if (run.mark == OP_PYTHON_END)
			break;
		if (run.mark != OP_PYTHON_TORN && take_host_at(p, run.mark, &host))
			add_run(p, host, &run);
	}
	if (!run.has_mark && run.n) {
		host = take_loop(p);
		add_run(p, host, &run);
		add_unknown(p, host);
	}
	mark_rest_unknown(p);
}

static void place(struct op_runtime *runtime, const struct op_runtime_sample *sample)
{
	const struct op_python_layout *layout = runtime->layout;
	struct placing p = { .runtime = runtime, .sample = sample };

	if (layout->minor >= 11)
		place_by_address(&p);
	else
		place_in_order(&p);
}

static op_must_check struct op_error *open_file(struct op_exports *file, void *layout)
{
	return op_python_layout_read(file, layout);
}

static void make_recipe(struct op_runtime *runtime, struct op_recipe *recipe)
{
	op_python_stack_recipe(runtime->layout, runtime->bias, recipe);
}

const struct op_runtime_reader op_python_reader = {
	.name = "CPython",
	.marker = "PyEval_EvalFrameEx",
	.layout_size = sizeof(struct op_python_layout),
	.state_size = sizeof(struct op_python_state),
	.needs_no_registers = true,
	.open = open_file,
	.recipe = make_recipe,
	.place = place,
};
