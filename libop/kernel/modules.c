// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/kernel/modules.h"

#include <linux/netlink.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "libop/arch/native.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/thread.h"
#include "libop/kernel/kallsyms.h"

enum {
	/* Records are in time order, but a stack can be older than its sample's time by a little. */
	LINGER_NS = 100 * OP_NS_PER_MS,
};

struct module {
	struct op_loaded_module as_listed;
	struct op_kimage *image;
	/* It came at some time between the first two, and went between the last two. */
	uint64_t came_after, came_by, went_after, went_by;
	bool read; /* its symbols have been looked for */
	struct op_ksyms fresh; /* and these were found, for the counting thread to take */
};

struct op_modules {
	pthread_mutex_t lock;
	OP_VEC(struct module) all; /* by start */
	uint64_t looked;
	pthread_t watcher;
	int events, stop;
};

bool op_parse_module(char *line, struct op_loaded_module *module)
{
	const char *fields[6];
	char *rest;

	for (size_t i = 0; i < OP_ARRAY_SIZE(fields); i++) {
		fields[i] = strtok_r(i ? NULL : line, " \n", &rest);
		if (!fields[i])
			return false;
	}
	*module = (struct op_loaded_module){ .live = !strcmp(fields[4], "Live") };
	snprintf(module->name, sizeof(module->name), "%s", fields[0]);
	return op_parse_u64(fields[1], 10, &module->size) &&
	       op_parse_u64(fields[5], 16, &module->start);
}

struct op_error *op_list_modules(op_loaded_modules *list)
{
	op_auto_fclose FILE *file = fopen("/proc/modules", "re");
	op_auto_closedir DIR *dir = file ? op_open_dir(AT_FDCWD, "/sys/module", 0) : NULL;
	op_auto_free char *line = NULL;
	struct op_loaded_module module;
	size_t cap = 0, kept = 0;

	while (file && getline(&line, &cap, file) > 0)
		if (op_parse_module(line, &module))
			OP_TRY(op_vec_push(list, module));
	if (!dir)
		return NULL;
	/* Its directory is made anew at each load, and sysfs does not use a number twice. */
	for (const struct dirent *entry; (entry = op_next_entry(dir));)
		op_vec_each(m, list)
			if (!strcmp(m->name, entry->d_name))
				m->load = entry->d_ino;
	op_vec_each(m, list)
		if (m->load)
			list->v[kept++] = *m;
	list->n = kept;
	return NULL;
}

static bool present(const struct module *m)
{
	return m->went_by == UINT64_MAX;
}

static int by_start(const void *a, const void *b)
{
	const struct module *x = a, *y = b;

	return op_cmp(x->as_listed.start, y->as_listed.start);
}

static void admit(struct op_modules *modules, const struct op_loaded_module *listed, uint64_t now)
{
	struct module m = { .as_listed = *listed,
			    .came_after = modules->looked,
			    .came_by = modules->looked ? now : 0,
			    .went_after = now,
			    .went_by = UINT64_MAX };

	op_vec_each(old, &modules->all) {
		if (present(old) && old->as_listed.start == listed->start &&
		    old->as_listed.load == listed->load &&
		    !strcmp(old->as_listed.name, listed->name)) {
			old->went_after = now;
			/* Until now, its symbols included code that has since been freed. */
			old->read &= old->as_listed.live || !listed->live;
			old->as_listed.live |= listed->live;
			return;
		}
	}
	m.image = op_kimage_create(OP_IMAGE_MODULE, listed->name, listed->start, listed->load);
	if (m.image && op_failed(op_vec_push(&modules->all, m)))
		op_image_put(&m.image->image);
}

static void look(struct op_modules *modules)
{
	op_auto_vec op_loaded_modules list = { 0 };
	uint64_t before = op_clock_ns(CLOCK_MONOTONIC);

	if (op_failed(op_list_modules(&list)))
		return;
	op_vec_each(listed, &list)
		if (listed->start)
			admit(modules, listed, before);
	op_vec_each(m, &modules->all)
		if (present(m) && m->went_after != before)
			m->went_by = op_clock_ns(CLOCK_MONOTONIC);
	op_vec_sort(&modules->all, by_start);
	modules->looked = before;
}

static bool wanted(const struct module *m)
{
	return !m->read && present(m);
}

/* Hands each function in kallsyms to its module, if that module still needs its symbols. */
static void scan_kallsyms(struct op_modules *modules)
{
	op_auto_kallsyms struct op_kallsyms kallsyms = { 0 };
	struct op_kallsym symbol;
	const uint32_t page = (uint32_t)op_page_size();
	struct module *m = NULL;
	char name[64] = ""; /* the module of the previous line, for which @m was looked up */

	while (op_kallsyms_next(&kallsyms, &symbol)) {
		if (strcmp(symbol.module, name) != 0) {
			snprintf(name, sizeof(name), "%s", symbol.module);
			m = NULL;
			op_vec_each(candidate, &modules->all)
				if (wanted(candidate) && !strcmp(candidate->as_listed.name, name))
					m = candidate;
		}
		if (!m || !symbol.is_code ||
		    symbol.address - m->as_listed.start >= m->as_listed.size)
			continue;

		uint32_t offset = (uint32_t)(symbol.address - m->as_listed.start);

		op_ksyms_add(&m->fresh, offset, symbol.name);
		/* Nothing gives the last function's size, but its page is surely the module's. */
		m->fresh.end = op_max(m->fresh.end, (offset / page + 1) * page);
	}
}

static void read_id(struct module *m)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", m->as_listed.name);
	if (!m->image->symbols.all.n)
		op_kimage_read_id(m->image, path);
}

/* Of all that lack them, since it takes as long as for one. */
static void read_symbols(struct op_modules *modules)
{
	op_vec_each(m, &modules->all) {
		if (wanted(m)) {
			op_ksyms_deinit(&m->fresh);
			read_id(m);
		}
	}
	scan_kallsyms(modules);
	/* One that has gone meanwhile may have been read in part, or be mixed with its next load. */
	look(modules);
	op_vec_each(m, &modules->all) {
		if (m->read || m->came_by == modules->looked)
			continue;
		m->read = true;
		if (!present(m))
			op_ksyms_deinit(&m->fresh);
		op_ksyms_finish(&m->fresh);
		if (m->as_listed.live && m->as_listed.load)
			op_ksyms_save(&m->fresh, m->as_listed.name, m->image->instance);
	}
}

/* A module's symbols go with it, so they are read while it is there, whether it is hit or not. */
static void *watch(void *data)
{
	struct op_modules *modules = data;
	struct pollfd fds[] = { { modules->stop, POLLIN, 0 }, { modules->events, POLLIN, 0 } };
	char event[256];

	while (poll(fds, OP_ARRAY_SIZE(fds), -1) > 0 && !fds[0].revents) {
		bool changed = false, unread = false;

		for (ssize_t got; (got = recv(modules->events, event, sizeof(event), 0)) > 0;)
			changed |= !!memmem(event, (size_t)got, "@/module/", strlen("@/module/"));
		if (!changed && errno != ENOBUFS)
			continue;
		pthread_mutex_lock(&modules->lock);
		look(modules);
		op_vec_each(m, &modules->all)
			unread |= wanted(m) && m->came_by;
		if (unread)
			read_symbols(modules);
		pthread_mutex_unlock(&modules->lock);
	}
	return NULL;
}

static void start_watching(struct op_modules *modules)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };

	modules->events = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				 NETLINK_KOBJECT_UEVENT);
	modules->stop = eventfd(0, EFD_CLOEXEC);
	if (modules->events < 0 || modules->stop < 0 ||
	    bind(modules->events, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    !op_thread_start(&modules->watcher, watch, modules)) {
		op_closep(&modules->events);
		op_closep(&modules->stop);
	}
}

struct op_error *op_modules_create(struct op_modules **out)
{
	struct op_modules *modules = calloc(1, sizeof(*modules));

	if (!modules)
		return op_error_nomem();
	pthread_mutex_init(&modules->lock, NULL);
	modules->events = modules->stop = -1;
	if (access("/proc/modules", R_OK) < 0) {
		modules->looked = UINT64_MAX;
	} else {
		look(modules);
		start_watching(modules);
	}
	*out = modules;
	return NULL;
}

/* Forgets the modules that went before @time. */
static void forget(struct op_modules *modules, uint64_t time)
{
	size_t kept = 0;

	op_vec_each(m, &modules->all) {
		if (m->went_by >= time && time != UINT64_MAX) {
			modules->all.v[kept++] = *m;
			continue;
		}
		op_ksyms_deinit(&m->fresh);
		op_image_put(&m->image->image);
	}
	modules->all.n = kept;
}

void op_modules_destroy(struct op_modules *modules)
{
	if (!modules)
		return;
	if (modules->stop >= 0 && !eventfd_write(modules->stop, 1))
		pthread_join(modules->watcher, NULL);
	op_closep(&modules->events);
	op_closep(&modules->stop);
	forget(modules, UINT64_MAX);
	op_vec_deinit(&modules->all);
	pthread_mutex_destroy(&modules->lock);
	free(modules);
}

static void catch_up(struct op_modules *modules, uint64_t time)
{
	if (time <= modules->looked)
		return;
	forget(modules, time - op_min(time, (uint64_t)LINGER_NS));
	look(modules);
}

void op_modules_note(struct op_modules *modules, const struct op_kernel_code *code)
{
	pthread_mutex_lock(&modules->lock);
	catch_up(modules, code->time);
	op_vec_each(m, &modules->all) {
		if (strcmp(m->as_listed.name, code->name) != 0 || code->time < m->came_after ||
		    code->time > m->went_by)
			continue;
		if (!code->gone && code->time <= m->came_by)
			m->came_after = code->time;
		if (code->gone && !present(m) && code->time >= m->went_after)
			m->went_by = code->time;
	}
	pthread_mutex_unlock(&modules->lock);
}

static bool may_hold(const struct module *m, uint64_t address, uint64_t time)
{
	uint64_t size = m->image->symbols.end ?: m->as_listed.size;

	return address - m->as_listed.start < size && time >= m->came_after && time <= m->went_by;
}

/*
 * The listed size counts data too, which newer kernels put elsewhere, so of the modules that may
 * hold an address the highest is meant, if it was there together with the others.
 */
static struct module *choose(struct op_modules *modules, uint64_t address, uint64_t time)
{
	struct module *best = NULL;

	for (size_t i = modules->all.n; i--;) {
		struct module *m = &modules->all.v[i];

		if (!may_hold(m, address, time))
			continue;
		if (!best)
			best = m;
		else if (best->came_by > m->went_after || m->came_by > best->went_after)
			return NULL;
	}
	return best;
}

static void take_symbols(struct module *m)
{
	if (!m->fresh.all.n)
		return;
	op_ksyms_deinit(&m->image->symbols);
	m->image->symbols = m->fresh;
	m->fresh = (struct op_ksyms){ 0 };
}

struct op_kimage *op_modules_find(struct op_modules *modules, uint64_t address, uint64_t time)
{
	struct op_kimage *found = NULL;

	pthread_mutex_lock(&modules->lock);
	catch_up(modules, time);

	struct module *m = choose(modules, address, time);

	if (m && wanted(m) && op_ksyms_load(&m->fresh, m->as_listed.name, m->image->instance)) {
		read_id(m);
		m->read = true;
	}
	if (m && wanted(m)) {
		read_symbols(modules);
		m = choose(modules, address, time);
	}
	if (m) {
		take_symbols(m);
		if (address - m->as_listed.start < m->image->symbols.end)
			found = m->image;
	}
	pthread_mutex_unlock(&modules->lock);
	return found;
}
