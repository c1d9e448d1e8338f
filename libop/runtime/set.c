// SPDX-License-Identifier: GPL-2.0-or-later
/* The life of a process's runtimes: attaching, recipes, and forks. */
#include "libop/runtime/set.h"

#include "libop/base/clock.h"

/* A runtime that takes longer to start is attached at its next sample. */
#define STARTING_NS (100 * OP_NS_PER_MS)

static struct op_runtime_set *create_set(struct op_runtimes *all, uint32_t tgid, uint32_t parent)
{
	op_auto_free struct op_runtime_set *set = calloc(1, sizeof(*set));

	all->remotes = all->remotes ?: op_remotes_create(all->config.notices);
	if (!set || !all->remotes)
		return NULL;
	set->all = all;
	set->tgid = tgid;
	set->memory = op_remote_create(all->remotes, tgid, parent);
	return set->memory ? op_take(set) : NULL;
}

static void install(struct op_runtime_set *set)
{
	const struct op_runtimes_config *config = &set->all->config;

	if (!config->install)
		return;

	struct op_error *err = op_map_set(&set->all->installers, set->tgid, set) ?:
				       config->install(config->data, set->tgid, &set->recipe);

	if (!err)
		return;
	op_warn(set->all->warned_of_recipes ? NULL : config->notices, err);
	set->all->warned_of_recipes = true;
}

/* The ID may have gone to another set since, as after an exec. */
static void uninstall(struct op_runtime_set *set)
{
	const struct op_runtimes_config *config = &set->all->config;

	if (op_map_get(&set->all->installers, set->tgid) != set)
		return;
	op_map_remove(&set->all->installers, set->tgid);
	op_ignore_error(config->install(config->data, set->tgid, NULL));
}

static bool init_member(struct op_runtime_set *set, struct op_set_member *member,
			struct op_runtime_file *file, struct op_image *image, uint64_t bias)
{
	void *state = calloc(1, file->reader->state_size ?: 1);

	if (!state)
		return false;
	file->references++;
	set->all->activity.started_at = op_clock_ns(CLOCK_MONOTONIC);
	set->all->activity.n_without_recipe += !file->reader->recipe;
	*member = (struct op_set_member){ .file = file,
					  .runtime = { .reader = file->reader,
						       .layout = file->layout,
						       .image = op_image_get(image),
						       .bias = bias,
						       .memory = set->memory,
						       .state = state,
						       .runtimes = set->all,
						       .serial = ++set->all->last_serial } };
	return true;
}

static void deinit_member(struct op_runtime_set *set, struct op_set_member *member)
{
	const struct op_runtime_reader *reader = member->runtime.reader;

	if (member == set->follower) {
		uninstall(set);
		set->follower = NULL;
	}
	if (reader->detach)
		reader->detach(&member->runtime);
	set->all->activity.n_without_recipe -= !reader->recipe;
	free(member->runtime.state);
	op_image_put(member->runtime.image);
	op_runtime_file_put(member->file);
}

static void set_starting(struct op_runtime_set *set, uint64_t since)
{
	if (set->starting_since)
		LIST_REMOVE(set, link);
	if (since)
		LIST_INSERT_HEAD(&set->all->starting, set, link);
	set->starting_since = since;
}

void op_runtime_set_destroy(struct op_runtime_set *set)
{
	if (!set)
		return;
	set_starting(set, 0);
	for (size_t i = 0; i < set->n; i++)
		deinit_member(set, &set->members[i]);
	op_remote_destroy(set->memory);
	free(set);
}

static bool wants_recipe(const struct op_runtime_set *set)
{
	return !set->follower || (set->n > 1 && set->follower->runtime.reader->callers);
}

void op_runtime_set_attach(struct op_runtime_set *set, uint64_t time)
{
	for (struct op_set_member *m = set->members; m < set->members + set->n; m++) {
		const struct op_runtime_reader *reader = m->runtime.reader;

		if (m->is_attached || time < m->tried_at)
			continue;
		/* A failure stands for every sample until now, so no older page may decide it. */
		m->tried_at = op_clock_ns(CLOCK_MONOTONIC);
		if (reader->attach)
			op_remote_renew(set->memory);
		m->is_attached = !reader->attach || reader->attach(&m->runtime);
		if (!m->is_attached || !reader->recipe || !wants_recipe(set))
			continue;
		set->recipe = (struct op_recipe){ 0 };
		reader->recipe(&m->runtime, &set->recipe);
		set->recipe.tag = m->runtime.serial;
		set->follower = m;
		install(set);
	}
}

static void attach_now(struct op_runtime_set *set, uint32_t tid)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	op_remote_begin(set->memory, tid, now);
	op_runtime_set_attach(set, now);
}

static void try_recipe(struct op_runtime_set *set, uint64_t since)
{
	bool is_overdue = op_clock_ns(CLOCK_MONOTONIC) > since + STARTING_NS;

	attach_now(set, set->tgid);
	if (!wants_recipe(set) || op_remote_is_gone(set->memory) || is_overdue)
		set_starting(set, 0);
	else if (!set->starting_since)
		set_starting(set, since);
}

void op_runtimes_poll(struct op_runtimes *all)
{
	for (struct op_runtime_set *set = LIST_FIRST(&all->starting), *next; set; set = next) {
		next = LIST_NEXT(set, link);
		try_recipe(set, set->starting_since);
	}
}

const struct op_runtime_activity *op_runtimes_activity(const struct op_runtimes *all)
{
	return &all->activity;
}

bool op_runtime_set_answers(struct op_runtime_set *set)
{
	if (!set || !set->n)
		return true;

	const struct op_set_member *first = set->members;

	op_remote_renew(set->memory);
	return op_remote_read(set->memory, first->runtime.bias + first->file->loads[0].vaddr,
			      &(char){ 0 }, 1) ||
	       op_remote_is_gone(set->memory);
}

bool op_runtime_set_was_slow(const struct op_runtime_set *set, uint64_t since)
{
	return set && op_remote_was_slow(set->memory, since);
}

uint32_t op_runtime_set_follow(struct op_runtime_set *set, uint32_t tid, const struct op_regs *regs,
			       const uint64_t **words)
{
	attach_now(set, tid);
	return set->follower ? op_remote_follow(set->memory, &set->recipe, regs, words) : 0;
}

void op_runtime_set_add(struct op_runtimes *all, struct op_runtime_set **to, uint32_t tgid,
			struct op_runtime_file *file, struct op_image *image, uint64_t bias)
{
	struct op_runtime_set *set = *to = *to ?: create_set(all, tgid, 0);
	struct op_set_member added;
	size_t i = 0;

	while (set && i < set->n && set->members[i].runtime.reader != file->reader)
		i++;
	if (!set || i == OP_RUNTIMES_PER_PROCESS)
		return;
	/* The same file at another address was loaded again. Of two files, the first is the one in use. */
	if (i < set->n &&
	    (set->members[i].runtime.image != image || set->members[i].runtime.bias == bias))
		return;
	if (!init_member(set, &added, file, image, bias))
		return;
	if (i < set->n)
		deinit_member(set, &set->members[i]);
	else
		set->n++;
	set->members[i] = added;
	if (file->reader->recipe)
		try_recipe(set, all->activity.started_at);
	else /* A reader can vouch for less in the samples that precede its attaching. */
		attach_now(set, tgid);
}

struct op_runtime_set *op_runtime_set_fork(const struct op_runtime_set *parent, uint32_t tgid)
{
	if (!parent)
		return NULL;

	/* What a recipe puts out identifies each object, so the parent's copy of it serves as well. */
	bool checks_all = parent->n == 1 && !parent->members[0].runtime.reader->step;
	struct op_runtime_set *set = create_set(parent->all, tgid, checks_all ? parent->tgid : 0);

	for (size_t i = 0; set && i < parent->n; i++) {
		const struct op_set_member *from = &parent->members[i];
		struct op_set_member *to = &set->members[set->n];

		if (!init_member(set, to, from->file, from->runtime.image, from->runtime.bias))
			break;
		set->n++;
		if (from != parent->follower)
			continue;
		set->follower = to;
		set->recipe = parent->recipe;
		install(set);
	}
	return set;
}
