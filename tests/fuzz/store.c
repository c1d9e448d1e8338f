// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Fuzzes the store's reader. Checksums would reject nearly every input, so the blocks are framed
 * here. The input is a sequence of blocks, each with a file number, a kind, a 16-bit size and a
 * payload.
 */
#include "libop/base/file.h"
#include "libop/store/block.h"
#include "libop/store/dropped.h"
#include "libop/store/read.h"
#include "libop/store/walk.h"

#define SEGMENT "00000001-19700101T000000Z/"

static const char *const names[] = { SEGMENT OP_STORE_COMMIT,	   SEGMENT OP_STORE_CONTEXTS,
				     SEGMENT OP_STORE_STACKS,	   SEGMENT OP_STORE_IMAGES "/a",
				     SEGMENT OP_STORE_IMAGES "/b", SEGMENT OP_STORE_COMMAND_LINES,
				     SEGMENT OP_STORE_SUMMARY };
static char session[] = "/tmp/oprof-fuzz-XXXXXX";
static int dir = -1;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void remove_session(void)
{
	op_ignore_error(op_remove_tree(AT_FDCWD, session));
}

static void make_session(void)
{
	dir = mkdtemp(session) ? open(session, O_RDONLY | O_CLOEXEC) : -1;
	if (mkdirat(dir, SEGMENT, 0700) || mkdirat(dir, SEGMENT OP_STORE_IMAGES, 0700) ||
	    symlinkat(SEGMENT OP_STORE_SUMMARY, dir, OP_STORE_DROPPED))
		abort();
	atexit(remove_session);
}

/* A kind of 0 puts the bytes in the file as they are. */
static void write_file(size_t file, struct op_reader input)
{
	op_cleanup(op_block_writer_deinit) struct op_block_writer w = { 0 };
	op_auto_close int fd = openat(dir, names[file], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	while (op_reader_left(&input)) {
		uint8_t to = op_read_u8(&input), kind = op_read_u8(&input);
		struct op_reader payload = op_read_part(&input, op_read_u16(&input));

		if (to % OP_ARRAY_SIZE(names) != file)
			continue;
		op_put_bytes(kind ? &w.head : &w.out, payload.data, payload.size);
		if (kind)
			op_ignore_error(op_block_finish(&w, kind, 0));
	}
	if (!op_write_all(fd, w.out.data, w.out.size) || ftruncate(fd, (off_t)w.out.size))
		abort();
}

static void check(const struct op_profile *p)
{
	for (uint32_t i = 0; i < p->samples.n; i++) {
		const struct op_sample *sample = op_sample_at(p, i);
		const struct op_site *site = op_site_at(p, sample->site);

		if (op_context_at(p, sample->context)->event >= p->events.n ||
		    site->image >= p->images.n || sample->process > p->processes.n)
			abort();
		op_profile_function(&p->images.v[site->image], site->offset);
		for (uint32_t node = sample->caller; node != OP_NONE;
		     node = op_node_at(p, node)->parent)
			if (op_node_at(p, node)->parent + 1 > node)
				abort();
	}
}

/* The summary's file stands in for the list of dropped segments too. */
static void read_as_sender(void)
{
	op_auto_close int segment = openat(dir, SEGMENT, O_RDONLY | O_CLOEXEC);
	op_cleanup(op_commit_walk_deinit) struct op_commit_walk walk = { 0 };
	op_auto_vec op_dropped_vec dropped = { 0 };

	if (!op_failed(op_commit_walk_open(&walk, segment, session, (struct op_commit_mark){ 0 },
					   NULL)))
		while (!op_failed(op_commit_walk_next(&walk)) && walk.commit)
			check(&walk.profile);
	op_ignore_error(op_dropped_read(dir, &dropped));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_load_request request = { .stacks = true, .times = true, .processes = true };
	const struct op_load_request for_folding = { .runtime_stacks = true };
	op_cleanup(op_profile_deinit) struct op_profile profile;
	struct op_session_summary summary = { 0 };

	if (dir < 0)
		make_session();
	for (size_t file = 0; file < OP_ARRAY_SIZE(names); file++)
		write_file(file, op_reader_of(data, size));
	op_profile_init(&profile);
	op_ignore_error(op_store_reader.load(session, &request, &profile));
	op_ignore_error(op_store_reader.load(session, &for_folding, &profile));
	op_ignore_error(op_store_reader.load(
		session, &(struct op_load_request){ .detail = OP_DETAIL_TOTALS }, &profile));
	op_ignore_error(op_store_reader.span(session, &request, &(struct op_time_span){ 0 }));
	op_profile_sort_functions(&profile);
	check(&profile);
	read_as_sender();
	op_ignore_error(op_store_reader.summarise(session, &summary));
	return 0;
}
