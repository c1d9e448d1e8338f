// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/hotspot/loop.h"

#include "libop/runtime/hotspot/callee.h"
#include "libop/runtime/hotspot/method.h"

enum {
	METHODS_MAX = 64,
	CODE_MAX = 2048, /* in bytes; a longer method is not searched */
	BYTES_PER_WORK = 16, /* so many cost as much as one instruction */
};

/* The interpreter rewrites some bytecodes to its own, which have the numbers from 203. */
enum {
	IINC = 132,
	IFEQ = 153,
	GOTO = 167,
	WIDE = 196,
	IFNULL = 198,
	IFNONNULL = 199,
};

struct loop_search {
	struct op_jvm *vm;
	unsigned int methods_left;
};

struct loop_frames {
	uint32_t n;
	struct op_jvm_frame frames[OP_JVM_LOOP_DEPTH];
};

/* What in one method may have become a loop. */
struct loop_sources {
	uint32_t n_loops, head, tail; /* its own loops, and the ends of the last one */
	uint32_t n_others, first, last; /* the other bytecodes, and where they are */
	uint32_t n_calls; /* those of them that are known calls */
	struct loop_frames callee; /* those of the last one, if it is a known call */
};

/* Returns 0 for a switch, a subroutine, a far jump or a breakpoint, which end the search. */
static uint32_t length_of(const uint8_t *code)
{
	switch (*code) {
	case 168 ... 171:
	case 200 ... 202:
	case 228 ... 229:
	case 238 ... 255:
		return 0;
	case 16:
	case 18:
	case 21 ... 25:
	case 54 ... 58:
	case 188:
	case 224 ... 226:
	case 230:
	case 237:
		return 2;
	case 17:
	case 19 ... 20:
	case IINC:
	case IFEQ ... GOTO:
	case 178 ... 184:
	case 187:
	case 189:
	case 192 ... 193:
	case IFNULL ... IFNONNULL:
	case 203 ... 219:
	case 227:
	case 231:
	case 233 ... 235:
		return 3;
	case 197:
		return 4;
	case 185 ... 186:
		return 5;
	case WIDE:
		return code[1] == IINC ? 6 : 4;
	default:
		return 1;
	}
}

/* Whether the JIT may make a loop of it, or inline a method that the bytecodes do not tell. */
static bool is_opaque(uint8_t opcode)
{
	switch (opcode) {
	case 83: /* aastore checks a type */
	case 114 ... 115: /* frem and drem */
	case 182 ... 189: /* calls and allocations */
	case 191 ... 195: /* athrow, checks of types, and monitors */
	case 197:
	case 227: /* a final call */
	case 233: /* a call of a method handle */
		return true;
	default:
		return false;
	}
}

static bool may_loop(struct loop_search *search, uint64_t address, uint32_t depth,
		     struct loop_frames *out);

static bool is_branch(uint8_t opcode)
{
	return (opcode >= IFEQ && opcode <= GOTO) || opcode == IFNULL || opcode == IFNONNULL;
}

static int16_t offset_of(const uint8_t *branch)
{
	return (int16_t)(branch[1] << 8 | branch[2]);
}

/* Searches the bytecodes at the addresses of @part. Returns false unless all were understood. */
static bool find_sources(struct loop_search *search, const struct op_jvm_method *method,
			 struct op_jvm_range part, uint32_t depth, struct loop_sources *out)
{
	struct op_jvm *vm = search->vm;
	uint64_t size = part.end - part.start;
	uint8_t code[CODE_MAX + 1];

	if (!size || size > CODE_MAX || !op_remote_read(vm->memory, part.start, code, size))
		return false;
	code[size] = 0;
	vm->work -= (int32_t)(size / BYTES_PER_WORK);
	for (uint32_t bci = 0, length; bci < size; bci += length) {
		const uint8_t *at = &code[bci];
		struct loop_frames callee;

		length = length_of(at);
		if (!length || length > size - bci)
			return false;
		if (is_branch(*at)) {
			int16_t offset = offset_of(at);

			if (offset > 0)
				continue;
			/* Each 'continue' may be a jump of its own to the same head. */
			out->n_loops += !out->n_loops || out->head != bci + offset;
			out->head = bci + offset;
			out->tail = bci;
		} else if (is_opaque(*at) && may_loop(search, op_jvm_callee(vm, method->pool, at),
						      depth + 1, &callee)) {
			out->first = out->n_others++ ? out->first : bci;
			out->last = bci;
			out->n_calls += callee.n > 0;
			out->callee = callee;
		}
	}
	return true;
}

/* Whether one loop holds all else. Its line must not get the time of several calls. */
static bool is_one_loop(const struct loop_sources *sources)
{
	return sources->n_loops == 1 && sources->n_calls <= 1 &&
	       (!sources->n_others ||
		(sources->first >= sources->head && sources->last < sources->tail));
}

/* Whether the method at @address may have a loop once its callees are inlined. */
static bool may_loop(struct loop_search *search, uint64_t address, uint32_t depth,
		     struct loop_frames *out)
{
	struct loop_sources sources = { 0 };
	uint32_t line = 0;

	out->n = 0;
	if (!address || depth == OP_JVM_LOOP_DEPTH || !search->methods_left ||
	    search->vm->work <= 0)
		return true;
	search->methods_left--;

	const struct op_jvm_method *method = op_jvm_method(search->vm, address);

	if (!method || !find_sources(search, method, method->bytecodes, depth, &sources))
		return true;
	if (!sources.n_loops && !sources.n_others)
		return false;
	if (!sources.n_loops && sources.n_others == 1) {
		*out = sources.callee;
		line = op_jvm_line(search->vm, method, sources.last);
	} else if (is_one_loop(&sources)) {
		/* A poll in that loop would be described by the same bytecode. */
		line = op_jvm_line(search->vm, method, sources.tail);
	} else if (method->first_line == method->last_line) {
		line = method->first_line;
	}
	out->frames[out->n++] = (struct op_jvm_frame){ .function = method->function, .line = line };
	return true;
}

uint32_t op_jvm_frames_of_loop(struct op_jvm *vm, uint64_t method,
			       struct op_jvm_frame frames[OP_JVM_LOOP_DEPTH])
{
	struct loop_search search = { .vm = vm, .methods_left = METHODS_MAX };
	struct loop_frames found;

	may_loop(&search, method, 0, &found);
	memcpy(frames, found.frames, found.n * sizeof(*frames));
	return found.n;
}

bool op_jvm_calls_several_loops(struct op_jvm *vm, const struct op_jvm_scope *poll)
{
	const struct op_jvm_method *method = op_jvm_method(vm, poll->method);
	struct loop_search search = { .vm = vm, .methods_left = METHODS_MAX };
	struct loop_sources sources = { 0 };
	uint8_t branch[3];

	if (!method)
		return false;

	uint64_t end = method->bytecodes.start + poll->bci;

	if (op_remote_read(vm->memory, end, branch, sizeof(branch)) && is_branch(*branch))
		find_sources(&search, method, (struct op_jvm_range){ end + offset_of(branch), end },
			     0, &sources);
	return sources.n_calls > 1;
}
