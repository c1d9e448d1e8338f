// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/kernel/bpf.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "libop/arch/native.h"
#include "libop/base/clock.h"
#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/kernel/kallsyms.h"

enum {
	SUBPROGRAMS_MAX = 256,
	FUNCTIONS_MAX = 1 << 16,
	QUERY_INTERVAL_MS = 500,
	/*
	 * Reading kallsyms is slow. It is read again at most this often for a program that is known
	 * to be new, and otherwise only after LIST_MAX_AGE_SECONDS.
	 */
	LIST_INTERVAL_MS = 1000,
	LIST_MAX_AGE_SECONDS = 60,
};

/* The index of the first function that ends after @address. */
static size_t first_after(const op_generated_functions *all, uint64_t address)
{
	return op_partition_point(i, all->n, all->v[i].start + all->v[i].size <= address);
}

static struct op_generated_function *find(const op_generated_functions *all, uint64_t address)
{
	size_t i = first_after(all, address);

	return i < all->n && all->v[i].start <= address ? &all->v[i] : NULL;
}

/* Removes the functions that overlap [@start, @last]. Returns the index of the gap. */
static size_t remove_range(op_generated_functions *all, uint64_t start, uint64_t last)
{
	size_t from = first_after(all, start), to = from;

	for (; to < all->n && all->v[to].start <= last; to++)
		op_image_put((struct op_image *)all->v[to].image);
	if (to > from)
		memmove(all->v + from, all->v + to, (all->n - to) * sizeof(*all->v));
	all->n -= to - from;
	return from;
}

static void set_size(struct op_generated_function *f, uint64_t size)
{
	f->size = size;
	f->image->symbols.end = (uint32_t)size;
}

static op_must_check struct op_error *insert(op_generated_functions *all, size_t at,
					     const char *name, uint64_t start, uint64_t size)
{
	OP_TRY_ALLOC(op_vec_reserve(all, 1));

	struct op_kimage *image = op_kimage_create(OP_IMAGE_KERNEL_JIT, name, start, 0);

	OP_TRY_ALLOC(image);
	op_ksyms_add(&image->symbols, 0, name);
	op_ksyms_finish(&image->symbols);
	memmove(all->v + at + 1, all->v + at, (all->n++ - at) * sizeof(*all->v));
	all->v[at] = (struct op_generated_function){ .start = start, .image = image };
	set_size(&all->v[at], size);
	return NULL;
}

struct op_error *op_generated_note(struct op_generated *generated,
				   const struct op_kernel_code *code)
{
	op_generated_functions *announced = &generated->announced;
	uint64_t last = code->start + code->size - 1;

	if (!code->size || last < code->start)
		return NULL;

	size_t at = remove_range(announced, code->start, last);

	if (code->time > generated->listed_at)
		remove_range(&generated->listed, code->start, last);
	if (code->gone || announced->n >= FUNCTIONS_MAX)
		return NULL;
	return insert(announced, at, code->name, code->start, code->size);
}

struct op_kimage *op_generated_announced(const struct op_generated *generated, uint64_t address)
{
	const struct op_generated_function *f = find(&generated->announced, address);

	return f ? f->image : NULL;
}

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static void query_program(op_generated_functions *programs, uint32_t id, uint64_t suspended_ns)
{
	uint64_t starts[SUBPROGRAMS_MAX] = { 0 };
	uint32_t sizes[SUBPROGRAMS_MAX] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = SUBPROGRAMS_MAX,
				      .nr_jited_func_lens = SUBPROGRAMS_MAX,
				      .jited_ksyms = (uintptr_t)starts,
				      .jited_func_lens = (uintptr_t)sizes };
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_id = id;

	op_auto_close int fd = bpf(BPF_PROG_GET_FD_BY_ID, &attr);

	attr.info.bpf_fd = (uint32_t)fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	if (fd < 0 || bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) < 0)
		return;

	/* load_time is in CLOCK_BOOTTIME, which runs on while the machine is suspended. */
	uint64_t loaded_at = info.load_time - op_min(suspended_ns, (uint64_t)info.load_time);

	for (size_t i = 0; i < SUBPROGRAMS_MAX && starts[i] && programs->n < FUNCTIONS_MAX; i++)
		op_ignore_error(op_vec_push(
			programs, (struct op_generated_function){ .start = starts[i],
								  .size = sizes[i],
								  .loaded_at = loaded_at }));
}

OP_DEFINE_ORDER(by_start, struct op_generated_function, op_cmp(a->start, b->start))

/* Asks for the sizes and load times of programs, which kallsyms lacks. Needs CAP_SYS_ADMIN. */
static void query_programs(struct op_generated *generated)
{
	union bpf_attr attr;

	generated->queried_at = op_clock_ns(CLOCK_MONOTONIC);

	uint64_t suspended_ns = op_clock_ns(CLOCK_BOOTTIME) - generated->queried_at;

	generated->programs.n = 0;
	memset(&attr, 0, sizeof(attr));
	for (; !bpf(BPF_PROG_GET_NEXT_ID, &attr); attr.start_id = attr.next_id)
		query_program(&generated->programs, attr.next_id, suspended_ns);
	generated->may_query = errno == ENOENT;
	op_vec_sort(&generated->programs, by_start);
}

bool op_is_generated(const char *module)
{
	return !strcmp(module, "bpf") || op_starts_with(module, "__builtin__");
}

static void read_kallsyms(struct op_generated *generated)
{
	op_generated_functions *listed = &generated->listed;
	op_auto_kallsyms struct op_kallsyms kallsyms = { 0 };
	struct op_kallsym symbol;

	remove_range(listed, 0, UINT64_MAX);
	generated->listed_at = op_clock_ns(CLOCK_MONOTONIC);
	/* kallsyms gives no sizes, so at first each function reaches to the end of its page. */
	while (listed->n < FUNCTIONS_MAX && op_kallsyms_next(&kallsyms, &symbol))
		if (symbol.address && op_is_generated(symbol.module) &&
		    op_failed(insert(listed, listed->n, symbol.name, symbol.address,
				     op_page_size() - symbol.address % op_page_size())))
			break;
	query_programs(generated);
	op_vec_sort(listed, by_start);
	op_vec_each(f, listed) {
		const struct op_generated_function *program = find(&generated->programs, f->start);

		if (program && program->start == f->start) {
			set_size(f, program->size);
			f->loaded_at = program->loaded_at;
		}
		if (f + 1 < listed->v + listed->n)
			set_size(f, op_min(f->size, f[1].start - f->start));
	}
}

struct op_kimage *op_generated_find(struct op_generated *generated, uint64_t address, uint64_t time)
{
	if (!generated->listed_at)
		read_kallsyms(generated);
	if (generated->may_query && time > generated->queried_at + QUERY_INTERVAL_MS * OP_NS_PER_MS)
		query_programs(generated);

	const struct op_generated_function *program = find(&generated->programs, address);
	const struct op_generated_function *f = find(&generated->listed, address);
	/* A program that has been loaded since before the list was read has not changed its name. */
	bool is_listed = program && f && program->loaded_at <= generated->listed_at;
	bool is_new =
		program && program->loaded_at <= time && program->loaded_at > generated->listed_at;

	if (is_new && time < generated->listed_at + LIST_INTERVAL_MS * OP_NS_PER_MS)
		return NULL;
	if (is_new ||
	    (!is_listed && time > generated->listed_at + LIST_MAX_AGE_SECONDS * OP_NS_PER_S)) {
		read_kallsyms(generated);
		program = find(&generated->programs, address);
		f = find(&generated->listed, address);
	}
	if (!f || f->loaded_at > time)
		return NULL;
	/* kallsyms listed the program, but it had been unloaded by the time of the sample. */
	if (generated->may_query && !program && time > generated->queried_at &&
	    op_starts_with(f->image->name, "bpf_prog_"))
		return NULL;
	return f->image;
}

void op_generated_deinit(struct op_generated *generated)
{
	remove_range(&generated->announced, 0, UINT64_MAX);
	remove_range(&generated->listed, 0, UINT64_MAX);
	op_vec_deinit(&generated->announced);
	op_vec_deinit(&generated->listed);
	op_vec_deinit(&generated->programs);
}
