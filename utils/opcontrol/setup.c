// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads, merges, validates and stores opcontrol's settings. */

#include "libop/control/packet.h"
#include "libop/driver/driver.h"
#include "libop/event/catalog.h"
#include "libop/settings/events.h"
#include "libop/settings/validate.h"
#include "utils/opcontrol/opcontrol.h"

struct op_error *op_control_load(struct opcontrol *c)
{
	op_auto_close int control_fd = -1;

	OP_TRY(op_stored_load(&c->current, OP_STORED_CURRENT, &op_cli_notices));
	OP_TRY(op_stored_load(&c->pending, OP_STORED_PENDING, &op_cli_notices));
	if (c->pending.found &&
	    op_failed(op_connect(c->current.settings.session_dir, &control_fd))) {
		OP_TRY(op_stored_promote());
		op_stored_deinit(&c->current);
		OP_TRY(op_stored_load(&c->current, OP_STORED_CURRENT, NULL));
		c->pending.found = false;
	}
	c->session_dir = c->current.settings.session_dir;
	if (c->args.given[OP_KEY_SESSION_DIR]) {
		OP_TRY(op_key_validate(&c->args.settings, OP_KEY_SESSION_DIR, NULL));
		c->session_dir = c->args.settings.session_dir;
	}
	return NULL;
}

struct op_stored *op_control_next(struct opcontrol *c)
{
	return c->pending.found ? &c->pending : &c->current;
}

static op_must_check struct op_error *copy_key(struct op_settings *to,
					       const struct op_settings *from, enum op_key key)
{
	op_key_reset(to, key);
	for (size_t i = 0; i < op_key_length(from, key); i++) {
		op_auto_buffer struct op_buffer value = { 0 };

		op_key_put(&value, from, key, i);
		OP_TRY(op_buffer_error(&value));
		OP_TRY(op_key_set(to, key, op_buffer_text(&value)));
	}
	return NULL;
}

/* Fills in the fields that were left out, because scripts expect all five in daemonrc. */
static op_must_check struct op_error *expand_event(char **text)
{
	op_auto_buffer struct op_buffer full = { 0 };
	struct op_event_limits limits;
	struct op_event event;
	struct op_spec spec;
	bool fell_back;

	OP_TRY(op_spec_parse(*text, true, &spec));
	OP_TRY(op_event_lookup(&spec, &event, &limits, &fell_back));
	if (!strcmp(*text, OP_SPEC_DEFAULT))
		return NULL;
	if (!spec.has_count) {
		spec.count = limits.usual_count;
		spec.has_count = spec.count || (event.kind == OP_EVENT_TIMER && !fell_back);
	}
	if (!*spec.mask)
		snprintf(spec.mask, sizeof(spec.mask), "0");
	op_spec_put(&full, &spec);
	OP_TRY(op_buffer_error(&full));
	free(*text);
	*text = op_take(full.data);
	return NULL;
}

/* Checks the events one at a time, so that an error can name the event's line in daemonrc. */
static op_must_check struct op_error *check_events(struct op_stored *next, bool given)
{
	for (size_t i = 0; i < op_min(next->settings.events.n, (size_t)OP_EVENTS_MAX); i++) {
		struct op_settings one = {
			.events = { .v = &next->settings.events.v[i], .n = 1, .cap = 1 }
		};
		struct op_event events[OP_EVENTS_MAX];
		uint32_t n;

		OP_TRY(op_stored_error_at(next, given ? 0 : next->lines.event[i],
					  op_events_resolve(&one, events, &n, NULL)));
		OP_TRY(expand_event(one.events.v));
	}
	return NULL;
}

static op_must_check struct op_error *configure_driver(const struct opcontrol *c,
						       const struct op_settings *settings,
						       const struct op_event *events, uint32_t n)
{
	static const uint32_t options[OP_KEY_COUNT] = {
		[OP_KEY_EVENTS] = OP_DRIVER_EVENTS,
		[OP_KEY_BUFFER_SIZE] = OP_DRIVER_BUFFER_SIZE,
		[OP_KEY_CPU_BUFFER_SIZE] = OP_DRIVER_BUFFER_SIZE,
		[OP_KEY_WATERSHED] = OP_DRIVER_WATERSHED,
		[OP_KEY_NOTE_SIZE] = OP_DRIVER_NOTE_SIZE,
		[OP_KEY_DEPTH] = OP_DRIVER_DEPTH,
		[OP_KEY_FREQUENCY] = OP_DRIVER_FREQUENCY,
		[OP_KEY_STACK_SIZE] = OP_DRIVER_STACK_SIZE,
	};
	uint32_t given = 0;

	for (int key = 0; key < OP_KEY_COUNT; key++)
		given |= c->args.given[key] ? options[key] : 0;
	if (!given || geteuid() || !op_source_may_be_driver(settings->source))
		return NULL;
	return op_driver_configure(settings, given, events, n);
}

struct op_error *op_control_merge(struct opcontrol *c, bool starting)
{
	struct op_stored *next = op_control_next(c);
	struct op_settings *settings = &next->settings;
	struct op_record_args *args = &c->args;
	bool *given = args->given;
	struct op_event events[OP_EVENTS_MAX];
	uint32_t n = 0;

	/* --pid, --cgroup, --unit and --system-wide replace one another. */
	if (args->system_wide || args->settings.pids.n || args->settings.cgroup ||
	    args->settings.unit)
		given[OP_KEY_PID] = given[OP_KEY_CGROUP] = given[OP_KEY_UNIT] = true;
	for (int key = 0; key < OP_KEY_COUNT; key++) {
		if (given[key])
			OP_TRY(copy_key(settings, &args->settings, key));
		/* op_control_load() has already validated the session directory. */
		if (key != OP_KEY_SESSION_DIR && (given[key] || starting))
			OP_TRY(op_stored_error_at(next, given[key] ? 0 : next->lines.key[key],
						  op_key_validate(settings, key, &op_cli_notices)));
	}

	bool events_changed = given[OP_KEY_EVENTS] || given[OP_KEY_FREQUENCY];

	if (events_changed || starting) {
		OP_TRY(check_events(next, given[OP_KEY_EVENTS]));
		/* A daemon that is about to start prints these warnings itself. */
		OP_TRY(op_events_resolve(settings, events, &n, starting ? NULL : &op_cli_notices));
	}
	if (c->configures)
		OP_TRY(op_stored_prepare(settings));
	return configure_driver(c, settings, events, n);
}

static op_must_check struct op_error *differs_from_running(const struct op_settings *next,
							   bool *differs)
{
	op_auto_buffer struct op_buffer before = { 0 }, after = { 0 };
	struct op_stored running;
	struct op_error *err = op_stored_load(&running, OP_STORED_CURRENT, NULL);

	if (!err)
		err = op_daemonrc_format(&running.settings, &before);
	op_stored_deinit(&running);
	OP_TRY(err);
	OP_TRY(op_daemonrc_format(next, &after));
	*differs = strcmp(op_buffer_text(&before), op_buffer_text(&after)) != 0;
	return NULL;
}

struct op_error *op_control_save(struct opcontrol *c, bool running)
{
	const struct op_settings *next = &op_control_next(c)->settings;
	bool pending = false;

	if (running)
		OP_TRY(differs_from_running(next, &pending));
	OP_TRY(op_stored_save(next, pending ? OP_STORED_PENDING : OP_STORED_CURRENT));
	if (pending)
		op_warnf(&op_cli_notices, EBUSY, "the new ones apply after 'opcontrol --shutdown'",
			 "the daemon is running with the old settings");
	return NULL;
}
