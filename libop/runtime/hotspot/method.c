// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/hotspot/method.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "libop/runtime/hotspot/stream.h"

enum {
	LINES_MAX = 8192,
	ROWS_PER_WORK = 8, /* so many cost as much as one instruction */
	LINES_PER_WORK = 256, /* and so many that are searched */
	HAS_LINES = 1, /* in the flags of a ConstMethod */
	LONG_STEP = 0xff, /* in a table of lines */
	TEXT_MAX = OP_RUNTIME_NAME_MAX / 2,
};

/* Both are hashed, so they have no padding. The first is mostly read from one page. */
struct method_body {
	struct op_jvm_range bytecodes;
	uint64_t pool;
	uint32_t name, has_lines;
};

struct method_head {
	struct method_body body;
	char holder[TEXT_MAX], name[TEXT_MAX], source[TEXT_MAX];
};

static uint64_t since_for(const struct op_jvm *vm, uint64_t address)
{
	return op_jvm_within(vm->shared, address) ? 0 : OP_JVM_FRESH;
}

static uint64_t number_at(const struct op_jvm *vm, uint64_t address, size_t size)
{
	return op_jvm_fixed(vm, since_for(vm, address), address, size);
}

static uint64_t pointer_at(const struct op_jvm *vm, uint64_t address)
{
	return number_at(vm, address, sizeof(uint64_t));
}

static uint16_t u16_at(const struct op_jvm *vm, uint64_t address)
{
	return (uint16_t)number_at(vm, address, sizeof(uint16_t));
}

static bool read_symbol(const struct op_jvm *vm, uint64_t symbol, char to[TEXT_MAX])
{
	size_t size =
		op_min((size_t)u16_at(vm, symbol + vm->at.symbol.length), (size_t)TEXT_MAX - 1);

	/* The JVM's form of UTF-8 has no zero bytes. */
	return size &&
	       op_remote_read_since(vm->memory, since_for(vm, symbol), symbol + vm->at.symbol.text,
				    to, size) &&
	       !memchr(to, 0, size);
}

static bool read_constant(const struct op_jvm *vm, uint64_t pool, uint16_t index, char to[TEXT_MAX])
{
	uint64_t slot = pool + vm->at.size_of.pool + index * sizeof(uint64_t);

	return index && read_symbol(vm, pointer_at(vm, slot), to);
}

/* Returns false unless it looks like a method. */
static bool read_body(const struct op_jvm *vm, uint64_t address, struct method_body *out)
{
	const struct op_jvm_layout *at = &vm->at;
	uint64_t body = pointer_at(vm, address + at->method.body);
	uint64_t code = body + at->size_of.const_method;

	*out = (struct method_body){
		.bytecodes = { code, code + u16_at(vm, body + at->method.code_size) },
		.pool = pointer_at(vm, body + at->method.pool),
		.name = u16_at(vm, body + at->method.name),
		.has_lines = u16_at(vm, body + at->method.flags) & HAS_LINES,
	};
	return body && out->pool && !((address | body | out->pool) % sizeof(uint64_t));
}

static bool read_head(const struct op_jvm *vm, const struct method_body *body,
		      struct method_head *head)
{
	const struct op_jvm_layout *at = &vm->at;
	uint64_t pool = body->pool, holder = pointer_at(vm, pool + at->pool.holder);
	uint64_t length = number_at(vm, pool + at->pool.length, sizeof(uint32_t));
	uint16_t source = u16_at(vm, pool + at->pool.source);

	memset(head, 0, sizeof(*head));
	head->body = *body;
	/* An intrinsic of method handles has a tiny pool of its own, with its class's @source. */
	return body->name < length &&
	       read_symbol(vm, pointer_at(vm, holder + at->class_name), head->holder) &&
	       read_constant(vm, pool, (uint16_t)body->name, head->name) &&
	       (!source || source >= length || read_constant(vm, pool, source, head->source));
}

/* The table follows the bytecodes. Returns the number of its rows; @to may be NULL. */
static uint32_t read_lines(struct op_jvm *vm, const struct method_head *head,
			   struct op_jvm_line *to, uint32_t max)
{
	struct op_jvm_stream stream = { .vm = vm,
					.at = head->body.bytecodes.end,
					.since = since_for(vm, head->body.bytecodes.end) };
	uint32_t bci = 0, line = 0;

	for (uint32_t n = 0; head->body.has_lines; n++) {
		uint8_t step = op_jvm_byte(&stream);

		vm->work -= n % ROWS_PER_WORK == 0;
		if (!step)
			return stream.failed ? 0 : n;
		bci += step == LONG_STEP ? op_jvm_signed(&stream) : step >> 3;
		line += step == LONG_STEP ? op_jvm_signed(&stream) : step & 7;
		if (n == max || bci > UINT16_MAX || line > UINT16_MAX)
			break;
		if (to)
			to[n] = (struct op_jvm_line){ .bci = (uint16_t)bci,
						      .line = (uint16_t)line };
	}
	return 0;
}

/* A hidden class has its address in its name, and before Java 21 a lambda's has a serial number. */
static void drop_suffixes(char *holder)
{
	static const char lambda[] = "$$Lambda$";
	char *found = strstr(holder, "+0x");

	if (!found)
		return;
	*found = '\0';
	found = strstr(holder, lambda);
	if (found)
		found[strlen(lambda) - 1] = '\0';
}

static uint32_t function_of(const struct op_jvm *vm, struct method_head *head, uint32_t line)
{
	char name[2 * TEXT_MAX], file[2 * TEXT_MAX] = "";
	const char *slash = strrchr(head->holder, '/');

	if (*head->source)
		snprintf(file, sizeof(file), "%.*s%s", slash ? (int)(slash + 1 - head->holder) : 0,
			 head->holder, head->source);
	drop_suffixes(head->holder);
	for (char *c = head->holder; (c = strchr(c, '/'));)
		*c = '.';
	snprintf(name, sizeof(name), "%s.%s", head->holder, head->name);
	return op_runtime_function(vm->runtime, OP_LANGUAGE_JAVA, name, file, line);
}

static struct op_jvm_method *add_method(struct op_jvm *vm, uint64_t key, struct method_head *head)
{
	uint32_t n = read_lines(vm, head, NULL, LINES_MAX);
	struct op_jvm_method *method =
		op_memo_add(vm->runtime, key, 0, sizeof(*method) + n * sizeof(*method->lines));

	if (!method)
		return NULL;
	method->n_lines = read_lines(vm, head, method->lines, n);
	for (uint32_t i = 0; i < method->n_lines; i++) {
		uint16_t line = method->lines[i].line;

		method->first_line = i ? op_min(method->first_line, line) : line;
		method->last_line = op_max(method->last_line, line);
	}
	method->bytecodes = head->body.bytecodes;
	method->pool = head->body.pool;
	method->mounts =
		!strcmp(head->holder, "jdk/internal/vm/Continuation") && !strcmp(head->name, "run");
	method->function = function_of(vm, head, method->first_line);
	method->read_at = op_jvm_end_read(vm);
	return method;
}

/*
 * A method that was on a stack after the last unloading is still there. But an agent that redefines
 * a class frees methods without any count, so its body is checked each second all the same.
 */
static const struct op_jvm_method *find_method(struct op_jvm *vm, uint64_t address)
{
	uint64_t key = op_jvm_key(address, OP_JVM_MEMO_METHOD);
	struct op_jvm_method *method = op_memo_find(vm->runtime, key, 0);
	bool has_survived = method && method->seen_at > vm->classes.changed_at;
	struct method_body body;
	struct method_head head;

	if (key >> 56 != OP_JVM_MEMO_METHOD)
		return NULL;
	if (method &&
	    (op_jvm_within(vm->shared, address) ||
	     (has_survived && vm->classes.is_read && vm->time < method->seen_at + OP_NS_PER_S)))
		return method;
	if (vm->work <= 0 || !read_body(vm, address, &body))
		return has_survived && op_remote_is_gone(vm->memory) && !op_jvm_is_unloading(vm) ?
			       method :
			       NULL;

	uint64_t body_hash = XXH3_64bits(&body, sizeof(body));

	if (has_survived && vm->classes.is_read && method->body_hash == body_hash) {
		method->seen_at = vm->time;
		return method;
	}
	if (!read_head(vm, &body, &head))
		return NULL;

	uint64_t identity = XXH3_64bits(&head, sizeof(head));

	if (!method || method->identity != identity) {
		bool follows_another = method && vm->time < method->seen_at + OP_NS_PER_S;

		method = add_method(vm, key, &head);
		if (!method)
			return NULL;
		method->identity = identity;
		method->body_hash = body_hash;
		method->follows_another = follows_another;
		if (op_jvm_within(vm->shared, address))
			method->read_at = 0;
	}
	method->seen_at = vm->time;
	return method;
}

/*
 * A class that is loaded again may get its old addresses, with another class there in between. So
 * to be seen before and after the sample is evidence only for a method that had lasted.
 */
static bool is_sure(const struct op_jvm *vm, const struct op_jvm_method *method)
{
	if (op_jvm_is_still(&vm->classes, vm->time) || vm->time >= method->read_at + OP_NS_PER_S)
		return true;
	return !op_jvm_is_unloading(vm) &&
	       (vm->time >= method->read_at || !method->follows_another);
}

const struct op_jvm_method *op_jvm_method(struct op_jvm *vm, uint64_t address)
{
	const struct op_jvm_method *method = find_method(vm, address);

	vm->met_doubt |= method && !is_sure(vm, method);
	return method;
}

uint32_t op_jvm_line(struct op_jvm *vm, const struct op_jvm_method *method, uint32_t bci)
{
	struct op_jvm_line best = { 0 };

	if (vm->work <= 0)
		return 0;
	vm->work -= (int32_t)(method->n_lines / LINES_PER_WORK);
	/* The rows are in no order. */
	for (uint32_t i = 0; i < method->n_lines; i++) {
		struct op_jvm_line row = method->lines[i];

		if (row.bci == bci)
			return row.line;
		if (row.bci < bci && row.bci >= best.bci)
			best = row;
	}
	return best.line;
}
