// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/arguments.h"

#include <elf.h>
#include <sys/uio.h>

#include "libop/base/file.h"
#include "libop/base/process_tree.h"
#include "libop/base/text.h"
#include "libop/base/thread.h"
#include "libop/image/maps.h"

enum {
	THREADS_MAX = 4,
	REQUESTS_MAX = 4096,
	AUXV_BYTES_MAX = 1024,
	PAGE_BYTES = 4096,
};

struct argument_request {
	struct argument_request *next;
	struct op_process_info *info;
	uint32_t tid, flags;
	uint64_t ticks;
	char exe[]; /* its base name: the rest differs after a chroot */
};

/* This is static, because a thread that hangs outlives whoever asked. */
static struct {
	pthread_mutex_t lock;
	struct argument_request *first, *last;
	size_t n_requests, n_threads;
} readers = { .lock = PTHREAD_MUTEX_INITIALIZER };

static size_t read_proc(uint32_t tid, const char *name, void *to, size_t size)
{
	op_auto_close int fd = open(op_short_path("/proc/%u/%s", tid, name), O_RDONLY | O_CLOEXEC);
	ssize_t done = fd < 0 ? 0 : read(fd, to, size);

	return done > 0 ? (size_t)done : 0;
}

/* The vector has the word size of its process. Its first entry has a type and a value, both not 0. */
static uint64_t find_exec_path(uint32_t tid)
{
	uint32_t words[AUXV_BYTES_MAX / sizeof(uint32_t)] = { 0 };
	size_t n = read_proc(tid, "auxv", words, sizeof(words)) / sizeof(*words);
	size_t width = words[1] ? 1 : 2;

	for (size_t i = 0; i + 2 * width <= n && words[i] != AT_NULL; i += 2 * width)
		if (words[i] == AT_EXECFN)
			return words[i + width] | (width == 2 ? (uint64_t)words[i + 3] << 32 : 0);
	return 0;
}

/* Unlike argv[0] and the thread's name, this survives a program's setting its title. */
static char *read_name(uint32_t tid)
{
	uint64_t address = find_exec_path(tid), in_page = PAGE_BYTES - address % PAGE_BYTES;
	char path[PAGE_BYTES];
	struct iovec to = { path, sizeof(path) };
	/* The stack may end with the first page. NOLINTBEGIN(performance-no-int-to-ptr) */
	struct iovec from[] = { { (void *)(uintptr_t)address, in_page },
				{ (void *)(uintptr_t)(address + in_page), PAGE_BYTES - in_page } };
	/* NOLINTEND(performance-no-int-to-ptr) */
	ssize_t done = address ? process_vm_readv((pid_t)tid, &to, 1, from, 2, 0) : 0;

	if (done <= 0 || !memchr(path, '\0', (size_t)done))
		return NULL;

	const char *name = op_basename(path);

	return *name && strlen(name) <= NAME_MAX ? strdup(name) : NULL;
}

static char *read_command_line(uint32_t tid)
{
	char text[OP_COMMAND_LINE_MAX + 2];
	size_t size = read_proc(tid, "cmdline", text, sizeof(text) - 1);

	for (size_t i = 0; i < size; i++)
		text[i] = text[i] ? text[i] : ' ';
	text[size] = '\0';

	const char *line = op_trim(text);

	if (strlen(line) > OP_COMMAND_LINE_MAX)
		return op_format("%.*s...", OP_COMMAND_LINE_MAX - 3, line);
	return *line ? strdup(line) : NULL;
}

/* Whether what was just read is of the sampled program, and not of one that came after it. */
static bool is_unchanged(const struct argument_request *request, const char *name)
{
	char exe[PATH_MAX] = "";
	struct op_task_stat stat;

	if (name && request->flags & OP_EXEC_WAS_NOTED &&
	    strncmp(name, request->info->short_name, OP_COMM_SIZE - 1) != 0 &&
	    strspn(name, "0123456789") != strlen(name)) /* fexecve() leaves a descriptor there */
		return false;
	if (readlink(op_short_path("/proc/%u/exe", request->tid), exe, sizeof(exe) - 1) <= 0 ||
	    !op_starts_with(op_basename(exe), request->exe))
		return false;

	const char *rest = op_basename(exe) + strlen(request->exe);

	if (*rest && strcmp(rest, OP_DELETED_SUFFIX) != 0)
		return false;
	return op_task_stat_read(request->info->tgid, &stat) && stat.started == request->ticks;
}

static void answer(const struct argument_request *request)
{
	struct op_process_info *info = request->info;
	op_auto_free char *line =
		request->flags & OP_READ_COMMAND_LINE ? read_command_line(request->tid) : NULL;
	op_auto_free char *name = read_name(request->tid);

	if (!(line || name) || !is_unchanged(request, name))
		return;
	if (request->flags & OP_READ_NAME && !info->name)
		info->name = op_take(name);
	if (!info->command_line)
		info->command_line = op_take(line);
}

static void finish(struct argument_request *request)
{
	request->info->being_read = false;
	op_process_info_put(request->info);
	free(request);
}

static void *serve(void *unused)
{
	pthread_detach(pthread_self());
	for (;;) {
		pthread_mutex_lock(&readers.lock);

		struct argument_request *request = readers.first;

		if (request) {
			readers.first = request->next;
			readers.n_requests--;
		} else {
			readers.n_threads--;
		}
		pthread_mutex_unlock(&readers.lock);
		if (!request)
			return NULL;
		answer(request);
		finish(request);
	}
}

/* Each request has a thread of its own while there are any, so that one which hangs delays no other. */
static bool enqueue(struct argument_request *request)
{
	pthread_t thread;

	pthread_mutex_lock(&readers.lock);
	if (readers.n_threads < THREADS_MAX)
		readers.n_threads += op_thread_start(&thread, serve, NULL);

	bool fits = readers.n_threads && readers.n_requests < REQUESTS_MAX;

	if (fits) {
		*(readers.first ? &readers.last->next : &readers.first) = request;
		readers.last = request;
		readers.n_requests++;
	}
	pthread_mutex_unlock(&readers.lock);
	return fits;
}

void op_arguments_request(struct op_process_info *info, uint32_t tid, uint64_t ticks,
			  const struct op_image *exe, uint32_t flags)
{
	const char *file = op_basename(op_image_path(exe));
	struct argument_request *request =
		info->being_read ? NULL : malloc(sizeof(*request) + strlen(file) + 1);

	if (!request)
		return;
	*request = (struct argument_request){
		.info = op_process_info_get(info), .tid = tid, .flags = flags, .ticks = ticks
	};
	memcpy(request->exe, file, strlen(file) + 1);
	info->being_read = true;
	if (!enqueue(request))
		finish(request);
}
