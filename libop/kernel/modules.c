// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/kernel/modules.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "libop/arch/native.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/base/thread.h"
#include "libop/kernel/kallsyms.h"
#include "libop/kernel/uevent.h"

/* Keep an unloaded module this long, as a stack can be slightly older than its sample. */
#define KEEP_UNLOADED_NS (100 * OP_NS_PER_MS)

struct module {
	struct op_loaded_module as_listed;
	struct op_kimage *image;
	/* The times of loading and unloading are known only to lie between these bounds. */
	uint64_t loaded_after, loaded_by, unloaded_after, unloaded_by;
	bool symbols_read; /* its symbols have been looked for, with or without success */
	struct op_ksyms pending; /* symbols that the writer thread has yet to move to @image */
};

struct op_modules {
	pthread_mutex_t lock;
	OP_VEC(struct module) all; /* sorted by address */
	uint64_t listed_at; /* when /proc/modules was last read */
	pthread_t watcher;
	int events, stop; /* a socket for uevents, and an eventfd that ends @watcher */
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
	size_t cap = 0;

	while (file && getline(&line, &cap, file) > 0)
		if (op_parse_module(line, &module))
			OP_TRY(op_vec_push(list, module));
	if (!dir)
		return NULL;
	/* Each load creates the module's directory anew, and sysfs never reuses an inode number. */
	for (const struct dirent *entry; (entry = op_next_entry(dir));)
		op_vec_each(m, list)
			if (!strcmp(m->name, entry->d_name))
				m->load = entry->d_ino;
	op_vec_keep(m, list, m->load);
	return NULL;
}

uint64_t op_module_plt(const char *name)
{
	char text[32] = "";

	op_read_start(op_short_path("/sys/module/%s/sections/" OP_MODULE_PLT, name), text,
		      sizeof(text));
	return strtoull(text, NULL, 16);
}

static bool is_loaded(const struct module *m)
{
	return m->unloaded_by == UINT64_MAX;
}

OP_DEFINE_ORDER(by_start, struct module, op_cmp(a->as_listed.start, b->as_listed.start))

/* Adds a module from the list that was read at @now, or notes that it is still loaded. */
static void add_or_update(struct op_modules *modules, const struct op_loaded_module *listed,
			  uint64_t now)
{
	struct module m = { .as_listed = *listed,
			    .loaded_after = modules->listed_at,
			    .loaded_by = modules->listed_at ? now : 0,
			    .unloaded_after = now,
			    .unloaded_by = UINT64_MAX };

	op_vec_each(old, &modules->all) {
		if (is_loaded(old) && old->as_listed.start == listed->start &&
		    old->as_listed.load == listed->load &&
		    !strcmp(old->as_listed.name, listed->name)) {
			old->unloaded_after = now;
			/* Symbols that were read during loading include init code, now freed. */
			old->symbols_read &= old->as_listed.live || !listed->live;
			old->as_listed.live |= listed->live;
			return;
		}
	}
	m.image = op_kimage_create(OP_IMAGE_MODULE, listed->name, listed->start, listed->load);
	if (m.image && op_failed(op_vec_push(&modules->all, m)))
		op_image_put(&m.image->image);
}

static void read_list(struct op_modules *modules)
{
	op_auto_vec op_loaded_modules list = { 0 };
	uint64_t before = op_clock_ns(CLOCK_MONOTONIC);

	if (op_failed(op_list_modules(&list)))
		return;
	op_vec_each(listed, &list)
		if (listed->start)
			add_or_update(modules, listed, before);
	op_vec_each(m, &modules->all)
		if (is_loaded(m) && m->unloaded_after != before)
			m->unloaded_by = op_clock_ns(CLOCK_MONOTONIC);
	op_vec_sort(&modules->all, by_start);
	modules->listed_at = before;
}

static bool needs_symbols(const struct module *m)
{
	return !m->symbols_read && is_loaded(m);
}

static void add_function(struct module *m, uint64_t address, const char *name)
{
	const uint32_t page = (uint32_t)op_page_size();
	uint32_t offset = (uint32_t)(address - m->as_listed.start);

	if (address - m->as_listed.start >= m->as_listed.size)
		return;
	op_ksyms_add(&m->pending, offset, name);
	/* The last function's size is unknown, but the rest of its page is the module's. */
	m->pending.end = op_max(m->pending.end, (offset / page + 1) * page);
}

/* Hands each function in kallsyms to its module, if that module still needs its symbols. */
static void scan_kallsyms(struct op_modules *modules)
{
	op_auto_kallsyms struct op_kallsyms kallsyms = { 0 };
	struct op_kallsym symbol;
	struct module *m = NULL;
	char name[64] = ""; /* the module of the previous line, for which @m was looked up */

	while (op_kallsyms_next(&kallsyms, &symbol)) {
		if (strcmp(symbol.module, name) != 0) {
			snprintf(name, sizeof(name), "%s", symbol.module);
			m = NULL;
			op_vec_each(candidate, &modules->all)
				if (needs_symbols(candidate) &&
				    !strcmp(candidate->as_listed.name, name))
					m = candidate;
		}
		if (m && symbol.is_code)
			add_function(m, symbol.address, symbol.name);
	}
	op_vec_each(listed, &modules->all)
		if (needs_symbols(listed) && listed->pending.all.n)
			add_function(listed, op_module_plt(listed->as_listed.name), OP_MODULE_PLT);
}

static void read_id(struct module *m)
{
	const char *path =
		op_short_path("/sys/module/%s/notes/.note.gnu.build-id", m->as_listed.name);

	if (!m->image->symbols.all.n)
		op_kimage_read_id(m->image, path);
}

/* Reads the symbols of every module that lacks them, which takes no longer than for one. */
static void read_symbols(struct op_modules *modules)
{
	op_vec_each(m, &modules->all) {
		if (needs_symbols(m)) {
			op_ksyms_deinit(&m->pending);
			read_id(m);
		}
	}
	scan_kallsyms(modules);
	/* A module that was unloaded meanwhile may have partial symbols, or those of two loads. */
	read_list(modules);
	op_vec_each(m, &modules->all) {
		if (m->symbols_read || m->loaded_by == modules->listed_at)
			continue;
		m->symbols_read = true;
		if (!is_loaded(m))
			op_ksyms_deinit(&m->pending);
		op_ksyms_finish(&m->pending);
		if (m->as_listed.live && m->as_listed.load)
			op_ksyms_save(&m->pending, m->as_listed.name, m->image->instance);
	}
}

/* A module's symbols vanish when it is unloaded, so this thread reads them as soon as it loads. */
static void *watch(void *data)
{
	struct op_modules *modules = data;
	struct pollfd fds[] = { { .fd = modules->stop, .events = POLLIN },
				{ .fd = modules->events, .events = POLLIN } };
	char event[256];

	while (poll(fds, OP_ARRAY_SIZE(fds), -1) > 0 && !fds[0].revents) {
		bool changed = false, unread = false;

		for (ssize_t got; (got = recv(modules->events, event, sizeof(event), 0)) > 0;)
			changed |= !!memmem(event, (size_t)got, "@/module/", strlen("@/module/"));
		if (!changed && errno != ENOBUFS)
			continue;
		pthread_mutex_lock(&modules->lock);
		read_list(modules);
		op_vec_each(m, &modules->all)
			unread |= needs_symbols(m) && m->loaded_by;
		if (unread)
			read_symbols(modules);
		pthread_mutex_unlock(&modules->lock);
	}
	return NULL;
}

static void start_watching(struct op_modules *modules)
{
	modules->events = op_uevent_socket();
	modules->stop = eventfd(0, EFD_CLOEXEC);
	if (modules->events < 0 || modules->stop < 0 ||
	    !op_thread_start(&modules->watcher, watch, modules)) {
		op_closep(&modules->events);
		op_closep(&modules->stop);
	}
}

struct op_error *op_modules_create(struct op_modules **out)
{
	struct op_modules *modules = calloc(1, sizeof(*modules));

	OP_TRY_ALLOC(modules);
	pthread_mutex_init(&modules->lock, NULL);
	modules->events = modules->stop = -1;
	if (access("/proc/modules", R_OK) < 0) {
		/* The kernel has no modules, so never read again. */
		modules->listed_at = UINT64_MAX;
	} else {
		read_list(modules);
		start_watching(modules);
	}
	*out = modules;
	return NULL;
}

/* Forgets the modules that were unloaded before @time, or all of them for UINT64_MAX. */
static void forget(struct op_modules *modules, uint64_t time)
{
	size_t kept = 0;

	op_vec_each(m, &modules->all) {
		if (m->unloaded_by >= time && time != UINT64_MAX) {
			modules->all.v[kept++] = *m;
			continue;
		}
		op_ksyms_deinit(&m->pending);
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

static void refresh(struct op_modules *modules, uint64_t time)
{
	if (time <= modules->listed_at)
		return;
	forget(modules, time - op_min(time, (uint64_t)KEEP_UNLOADED_NS));
	read_list(modules);
}

void op_modules_note(struct op_modules *modules, const struct op_kernel_code *code)
{
	pthread_mutex_lock(&modules->lock);
	refresh(modules, code->time);
	op_vec_each(m, &modules->all) {
		if (strcmp(m->as_listed.name, code->name) != 0 || code->time < m->loaded_after ||
		    code->time > m->unloaded_by)
			continue;
		if (!code->gone && code->time <= m->loaded_by)
			m->loaded_after = code->time;
		if (code->gone && !is_loaded(m) && code->time >= m->unloaded_after)
			m->unloaded_by = code->time;
	}
	pthread_mutex_unlock(&modules->lock);
}

static bool may_hold(const struct module *m, uint64_t address, uint64_t time)
{
	uint64_t size = m->image->symbols.end ?: m->as_listed.size;

	return address - m->as_listed.start < size && time >= m->loaded_after &&
	       time <= m->unloaded_by;
}

/*
 * The size in /proc/modules includes data, which newer kernels put elsewhere, so the ranges of
 * modules can seem to overlap. Of those that may hold @address, the highest is the right one if it
 * was loaded at the same time as the others. Otherwise the address is ambiguous.
 */
static struct module *module_at(struct op_modules *modules, uint64_t address, uint64_t time)
{
	struct module *best = NULL;

	for (size_t i = modules->all.n; i--;) {
		struct module *m = &modules->all.v[i];

		if (!may_hold(m, address, time))
			continue;
		if (!best)
			best = m;
		else if (best->loaded_by > m->unloaded_after || m->loaded_by > best->unloaded_after)
			return NULL;
	}
	return best;
}

struct op_kimage *op_modules_find(struct op_modules *modules, uint64_t address, uint64_t time)
{
	pthread_mutex_lock(&modules->lock);
	refresh(modules, time);

	struct module *m = module_at(modules, address, time);

	if (m && needs_symbols(m) &&
	    op_ksyms_load(&m->pending, m->as_listed.name, m->image->instance)) {
		read_id(m);
		m->symbols_read = true;
	}
	if (m && needs_symbols(m)) {
		read_symbols(modules);
		m = module_at(modules, address, time);
	}
	if (m && m->pending.all.n) {
		op_ksyms_deinit(&m->image->symbols);
		m->image->symbols = m->pending;
		m->pending = (struct op_ksyms){ 0 };
	}

	struct op_kimage *found =
		m && address - m->as_listed.start < m->image->symbols.end ? m->image : NULL;

	pthread_mutex_unlock(&modules->lock);
	return found;
}
