// SPDX-License-Identifier: GPL-2.0-or-later
/* opcontrol --status: OProfile's lines, followed by those for the settings that it did not have. */
#include <ctype.h>
#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/control/packet.h"
#include "libop/control/session_dir.h"
#include "libop/driver/driver.h"
#include "utils/opcontrol/opcontrol.h"

static void put_line(struct op_buffer *to, const char *label, const struct op_settings *settings,
		     enum op_key key, size_t index)
{
	op_auto_buffer struct op_buffer value = { 0 };

	if (key == OP_KEY_IMAGES)
		op_key_put_all(&value, settings, key);
	else
		op_key_put(&value, settings, key, index);
	op_put_format(to, "%c%s", toupper((unsigned char)*label), label + 1);
	if (op_keys[key].type == OP_TYPE_LIST && key != OP_KEY_IMAGES)
		op_put_format(to, " %zu", index);
	op_put_between(to, ": ", value.size ? value.data : "none", "\n");
}

static void put_if_set(struct op_buffer *to, const char *label, const struct op_settings *settings,
		       enum op_key key)
{
	for (size_t i = 0; i < op_key_length(settings, key); i++)
		put_line(to, label, settings, key, i);
}

static void put_oprofile_lines(struct op_buffer *to, const struct op_settings *settings)
{
	static const char *const separate[] = { "library", "kernel", "thread", "cpu" };

	put_if_set(to, "Event", settings, OP_KEY_EVENTS);
	op_put_text(to, settings->separate ? "Separate options:" : "Separate options: none");
	for (size_t i = 0; i < OP_ARRAY_SIZE(separate); i++)
		if (op_key_length(settings, OP_KEY_SEPARATE_LIB + i))
			op_put_format(to, " %s", separate[i]);
	op_put_between(to, "\nvmlinux file: ", settings->vmlinux ? settings->vmlinux : "none",
		       "\n");
	put_line(to, "Image filter", settings, OP_KEY_IMAGES, 0);
	put_line(to, "Call-graph depth", settings, OP_KEY_DEPTH, 0);
	put_if_set(to, "Buffer size", settings, OP_KEY_BUFFER_SIZE);
	put_if_set(to, "Note buffer size", settings, OP_KEY_NOTE_SIZE);
	put_if_set(to, "CPU buffer watershed", settings, OP_KEY_WATERSHED);
	put_if_set(to, "CPU buffer size", settings, OP_KEY_CPU_BUFFER_SIZE);
}

/* Returns the source of samples that is in use, or the one that a new daemon would choose. */
static const char *source_of(const struct op_settings *settings, const struct op_buffer *reply)
{
	if (reply)
		return op_reply_value(reply, "source");
	if (settings->source != OP_SOURCE_AUTO)
		return op_keys[OP_KEY_SOURCE].words[settings->source];
	if (geteuid())
		return "perf";
	return op_failed(op_driver_check()) ? "bpf" : "module";
}

/*
 * Reads the settings that the daemon is running with. They can differ from daemonrc, if systemd
 * started the daemon or the file has been edited since.
 */
static op_must_check struct op_error *read_running(const char *session_dir,
						   struct op_settings *settings)
{
	op_auto_free char *path = op_format("%s/" OP_RUNNING_NAME, session_dir);
	op_auto_buffer struct op_buffer text = { 0 };
	struct op_rc_lines lines;

	OP_TRY_ALLOC(path);
	OP_TRY(op_read_file(AT_FDCWD, path, OP_DAEMONRC_MAX, &text));
	return op_daemonrc_parse(path, text.data, text.size, settings, &lines, NULL);
}

static void put_processes(struct op_buffer *to, const struct op_buffer *target)
{
	uint64_t named = op_reply_number(target, "named"),
		 living = op_reply_number(target, "living");
	uint64_t orphans = op_reply_number(target, "orphans");

	if (!named)
		return;
	if (living == named)
		op_put_text(to, "Target: running\n");
	else if (living)
		op_put_format(to,
			      "Target: running, but only %" PRIu64 " of %" PRIu64 " processes\n",
			      living, named);
	else if (orphans)
		op_put_format(to, "Target: gone, but %" PRIu64 " of its descendants still run%s\n",
			      orphans, orphans == 1 ? "s" : "");
	else
		op_put_text(to, "Target: gone, so nothing is being recorded\n");
}

static void put_cgroup(struct op_buffer *to, const struct op_buffer *target)
{
	const char *state = op_reply_value(target, "cgroup");

	if (op_starts_with(state, "running"))
		op_put_text(to, "Target: running\n");
	else if (op_starts_with(state, "empty"))
		op_put_text(to, "Target: empty, so nothing is recorded until a process joins it\n");
	else if (op_starts_with(state, "gone"))
		op_put_text(to, "Target: gone, so nothing is recorded until it is made again\n");
	else if (op_starts_with(state, "refused"))
		op_put_text(to,
			    "Target: made again, but not followed; the daemon's log says why\n");
}

struct op_error *op_control_status(const struct opcontrol *c, const struct op_buffer *reply,
				   const struct op_buffer *target)
{
	op_cleanup(op_settings_deinit) struct op_settings running;

	op_settings_init(&running);

	bool known = reply && !op_failed(read_running(c->session_dir, &running));
	const struct op_settings *settings = known ? &running : &c->current.settings;
	const char *source = source_of(settings, reply);
	op_auto_buffer struct op_buffer text = { 0 };

	if (reply)
		op_put_format(&text, "Daemon %s: pid %" PRIu64 "\n",
			      op_starts_with(op_reply_value(reply, "state"), "paused") ? "paused" :
											 "running",
			      op_reply_number(reply, "pid"));
	else
		op_put_text(&text, "Daemon not running\n");
	put_oprofile_lines(&text, settings);
	op_put_between(&text, "Session-dir: ", c->session_dir, "");
	op_put_format(&text, "\nSource: %.*s\n", (int)strcspn(source, "\n"), source);
	if (!reply && settings->source == OP_SOURCE_AUTO && !strcmp(source, "bpf"))
		op_put_text(&text, "Fallback source: perf\n");
	for (int key = OP_KEY_SOURCE + 1; key < OP_KEY_COUNT && op_keys[key].rc; key++)
		put_if_set(&text, op_keys[key].option, settings, key);
	if (reply)
		op_put_format(&text, "Samples: %" PRIu64 "\nLost: %" PRIu64 "\n",
			      op_reply_number(reply, "samples"), op_reply_number(reply, "lost"));
	put_processes(&text, target);
	put_cgroup(&text, target);
	OP_TRY(op_buffer_error(&text));
	fputs(text.data, stdout);
	if (c->pending.found)
		op_warnf(&op_cli_notices, EBUSY, "they apply after 'opcontrol --shutdown'",
			 "there are newer settings in %s", c->pending.path);
	return NULL;
}
