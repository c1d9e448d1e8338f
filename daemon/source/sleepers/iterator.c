// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/sleepers/iterator.h"

#ifdef OP_HAVE_BPF

#include <bpf/bpf.h>

#include "daemon/source/sleepers/sighting.h"
#include "libop/bpf/object.h"

extern const struct op_bpf_code op_bpf_census;

struct op_task_iterator {
	struct op_bpf bpf;
	struct bpf_link *link;
	uint64_t *wanted;
};

OP_DEFINE_CLEANUP(struct op_task_iterator *, op_task_iterator_destroy)

struct op_error *op_task_iterator_create(struct op_task_iterator **out)
{
	op_cleanup(op_task_iterator_destroyp) struct op_task_iterator *it = calloc(1, sizeof(*it));

	OP_TRY_ALLOC(it);
	OP_TRY(op_bpf_open(&it->bpf, &op_bpf_census, NULL, 0));
	OP_TRY(op_bpf_load(&it->bpf));
	OP_TRY(op_bpf_attach(&it->bpf, "oprof_census", &it->link));
	OP_TRY(op_bpf_share(&it->bpf, "wanted", (void **)&it->wanted));
	*out = op_take(it);
	return NULL;
}

void op_task_iterator_destroy(struct op_task_iterator *it)
{
	if (it)
		op_bpf_close(&it->bpf);
	free(it);
}

static op_must_check struct op_error *add_sleeper(const struct op_sighting *seen,
						  struct op_sleepers *found)
{
	uint32_t n = op_min(seen->n_kernel, OP_SIGHTING_CHAIN_MAX);
	struct op_sleeper *sleeper = calloc(1, sizeof(*sleeper) + n * sizeof(uint64_t));

	OP_TRY_ALLOC(sleeper);
	memcpy(sleeper->kernel_chain, seen->kernel_chain, n * sizeof(uint64_t));
	sleeper->switches = seen->switches;
	sleeper->record = (struct op_record){
		.tgid = seen->tgid,
		.tid = seen->tid,
		.cpu = seen->cpu,
		.sample = { .cgroup = seen->cgroup,
			    .kernel_chain = sleeper->kernel_chain,
			    .n_kernel = n,
			    .kernel_cut = n == OP_SIGHTING_CHAIN_MAX,
			    .runnable = seen->runnable },
	};
	/* The first address of a record's chain is exact, so it must lie inside the call. */
	if (n)
		sleeper->record.sample.ip = --sleeper->kernel_chain[0];
	memcpy(sleeper->record.sample.regs.r, seen->regs, sizeof(seen->regs));
	sleeper->record.sample.regs.word_size = seen->word_size;
	op_sleepers_push(found, sleeper);
	return NULL;
}

static op_must_check struct op_error *iterate(const struct op_task_iterator *it,
					      struct op_sleepers *found)
{
	op_auto_close int fd = bpf_iter_create(bpf_link__fd(it->link));
	struct op_sighting seen;
	size_t have = 0;

	for (ssize_t n; fd >= 0 && (n = read(fd, (char *)&seen + have, sizeof(seen) - have));) {
		/* The kernel takes a break after a million tasks that gave no output. */
		if (n < 0 && errno == EAGAIN)
			continue;
		if (n < 0)
			return op_error_os(errno, NULL, "cannot read the BPF task iterator");
		have = (have + (size_t)n) % sizeof(seen);
		if (!have)
			OP_TRY(add_sleeper(&seen, found));
	}
	return fd < 0 ? op_error_os(errno, NULL, "cannot start the BPF task iterator") : NULL;
}

struct op_error *op_task_iterator_find(struct op_task_iterator *it, const struct op_ids *tids,
				       struct op_sleepers *found)
{
	op_vec_each(tid, tids)
		it->wanted[*tid / 64 % OP_WANTED_WORDS] |= 1ULL << *tid % 64;

	struct op_error *err = iterate(it, found);

	op_vec_each(tid, tids)
		it->wanted[*tid / 64 % OP_WANTED_WORDS] = 0;
	return err;
}

#else

struct op_error *op_task_iterator_create(struct op_task_iterator **out)
{
	return op_error_new(ENOSYS, NULL, "this build has no BPF programs");
}

void op_task_iterator_destroy(struct op_task_iterator *it)
{
}

struct op_error *op_task_iterator_find(struct op_task_iterator *it, const struct op_ids *tids,
				       struct op_sleepers *found)
{
	return op_task_iterator_create(&it);
}

#endif
