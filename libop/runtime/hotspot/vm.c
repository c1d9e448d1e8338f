// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/hotspot/vm.h"

#include <string.h>

#include "libop/base/clock.h"

enum {
	COUNTERS_MAX = 2048,
	SHIFT_MAX = 16,
	WORK_PER_STACK = 50000,
};

/* A collection, and then the loading of another class, take longer than this. */
#define REPLACING_NS OP_NS_PER_MS

static bool read_heaps(struct op_jvm *vm)
{
	const struct op_jvm_layout *at = &vm->at;
	struct op_remote *memory = vm->memory;
	uint64_t array = op_remote_u64(memory, at->address_of.heaps);
	uint64_t data = op_remote_u64(memory, array + at->array.data);
	uint32_t n = op_remote_u32(memory, array + at->array.length);

	if (!n || n > OP_JVM_HEAPS_MAX)
		return false;
	for (uint32_t i = 0; i < n; i++) {
		uint64_t from = op_remote_u64(memory, data + i * sizeof(uint64_t));
		struct op_jvm_heap *heap = &vm->heaps[i];

		heap->code.start = op_remote_u64(memory, from + at->heap.memory + at->space.low);
		heap->code.end = op_remote_u64(memory, from + at->heap.memory + at->space.high);
		heap->map = op_remote_u64(memory, from + at->heap.map + at->space.low);
		heap->shift = op_remote_u32(memory, from + at->heap.shift);
		if (!heap->code.start || !heap->map || !heap->shift || heap->shift > SHIFT_MAX)
			return false;
	}
	vm->n_heaps = n;
	return true;
}

static void find_counter(const struct op_jvm *vm, const char *wanted,
			 struct op_jvm_counter *counter)
{
	const struct op_jvm_layout *at = &vm->at;
	struct op_remote *memory = vm->memory;
	uint64_t entry = vm->counters + op_remote_u32(memory, vm->counters + at->counter.first);
	char name[32];

	for (uint32_t i = 0; i < vm->n_counters && !counter->address; i++) {
		uint32_t value = op_remote_u32(memory, entry + at->counter.value);

		if (value &&
		    op_remote_string(memory,
				     entry + op_remote_u32(memory, entry + at->counter.name), name,
				     sizeof(name)) &&
		    !strcmp(name, wanted)) {
			counter->address = entry + value;
			counter->value = op_remote_u64(memory, counter->address);
			counter->found_at = counter->value ? op_clock_ns(CLOCK_MONOTONIC) : 0;
		}
		entry += op_remote_u32(memory, entry + at->counter.size);
	}
}

/* The JVM still adds counters after it has begun to run Java code. */
static void find_counters(struct op_jvm *vm)
{
	if (!vm->counters || (vm->classes.address && vm->code.address))
		return;

	uint32_t n = op_min(op_remote_u32(vm->memory, vm->counters + vm->at.counter.count),
			    (uint32_t)COUNTERS_MAX);

	if (n <= vm->n_counters)
		return;
	vm->n_counters = n;
	find_counter(vm, "java.cls.unloadedClasses", &vm->classes);
	/* Java 17 frees code at any time. Later it takes a collection, and so a safepoint. */
	find_counter(vm, vm->version > 17 ? "sun.rt.safepoints" : "sun.ci.totalCompiles",
		     &vm->code);
}

bool op_jvm_attach(struct op_runtime *runtime)
{
	const struct op_jvm_file *file = runtime->layout;
	struct op_jvm *vm = runtime->state;
	const struct op_jvm_layout *at = &vm->at;
	struct op_remote *memory = runtime->memory;

	vm->runtime = runtime;
	vm->memory = memory;
	vm->version = file->version;
	if (!at->address_of.interpreter && !op_jvm_read_layout(runtime, &vm->at))
		return false;

	/* The interpreter is the last of these to be made. */
	uint64_t queue = op_remote_u64(memory, at->address_of.interpreter);

	if (!queue)
		return false;
	op_remote_renew(memory);
	/* A constructor fills in the tables, and only now has it surely ended. */
	vm->has_layout = vm->has_layout || op_jvm_read_layout(runtime, &vm->at);
	if (!vm->has_layout)
		return false;
	vm->interpreter.start = op_remote_u64(memory, queue + at->queue.start);
	vm->interpreter_size = queue + at->queue.size;
	vm->interpreter.end = vm->interpreter.start + op_remote_u32(memory, vm->interpreter_size);
	vm->call_return = op_remote_u64(memory, at->address_of.call_return);
	vm->shared.start = op_remote_u64(memory, at->address_of.shared_start);
	vm->shared.end = op_remote_u64(memory, at->address_of.shared_end);
	vm->counters = op_remote_u64(memory, at->address_of.counters);
	find_counters(vm);
	return vm->interpreter.start && vm->call_return && read_heaps(vm);
}

static void read_counter(const struct op_jvm *vm, struct op_jvm_counter *counter)
{
	uint64_t n;

	counter->is_read =
		counter->address && op_remote_read(vm->memory, counter->address, &n, sizeof(n));
	if (counter->is_read && n != counter->value) {
		counter->value = n;
		counter->changed_at = op_clock_ns(CLOCK_MONOTONIC);
	}
}

static void read_counters(struct op_jvm *vm)
{
	find_counters(vm);
	read_counter(vm, &vm->classes);
	read_counter(vm, &vm->code);
}

void op_jvm_begin(struct op_jvm *vm, const struct op_runtime_sample *sample)
{
	vm->time = sample->time;
	vm->is_overdue = sample->is_overdue;
	vm->work = WORK_PER_STACK;
	if (vm->time > vm->newest_at)
		vm->settled_id = vm->newest_id;
	read_counters(vm);
}

uint64_t op_jvm_end_read(struct op_jvm *vm)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	if (op_jvm_is_churning(vm) || now > op_max(vm->counted_at, vm->time) + REPLACING_NS) {
		vm->counted_at = now;
		op_remote_renew(vm->memory);
		read_counters(vm);
	}
	return op_clock_ns(CLOCK_MONOTONIC);
}

/* Once the interpreter has been generated, the room that is left over goes to other code. */
bool op_jvm_is_interpreter(struct op_jvm *vm, uint64_t address)
{
	uint32_t size;

	if (op_jvm_within(vm->interpreter, address) &&
	    op_remote_read_since(vm->memory, vm->interpreted_at ?: OP_JVM_FRESH,
				 vm->interpreter_size, &size, sizeof(size)))
		vm->interpreter.end = vm->interpreter.start + size;
	return op_jvm_within(vm->interpreter, address);
}

const struct op_jvm_heap *op_jvm_heap_of(const struct op_jvm *vm, uint64_t address)
{
	for (uint32_t i = 0; i < vm->n_heaps; i++)
		if (op_jvm_within(vm->heaps[i].code, address))
			return &vm->heaps[i];
	return NULL;
}
