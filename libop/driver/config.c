// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/driver/config.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "libop/base/file.h"
#include "libop/event/catalog.h"
#include "libop/event/pmu.h"

#define AS_RANGE(constant, name, initial, least, most) [constant] = { #name, initial, least, most },
#define AS_NAME(constant, name, most) [constant] = #name,

static const struct sysctl_range {
	const char *name;
	uint32_t initial, least, most;
} ranges[] = { OP_SETTINGS(AS_RANGE) };

static const char *const field_names[] = { OP_COUNTER_FIELDS(AS_NAME) };

#define top_file(name) op_short_path(OP_SYSCTL_PATH "/%s", name)
#define counter_file(counter, field) \
	op_short_path(OP_SYSCTL_PATH "/%d/%s", counter, field_names[field])

static op_must_check struct op_error *read_sysctl(const char *path, uint32_t *value)
{
	int64_t number = op_read_number(path, -1);

	if (number < 0)
		return op_error_new(ENODEV, "load the driver with 'opcontrol --init'",
				    "cannot read %s", path);
	*value = (uint32_t)number;
	return NULL;
}

static op_must_check struct op_error *write_sysctl(const char *path, uint32_t value)
{
	op_auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);
	char text[16];
	int size = snprintf(text, sizeof(text), "%u\n", value);

	if (fd < 0 || !op_write_all(fd, text, (size_t)size))
		return op_error_os(errno, "the driver is for root; others can use --source=perf",
				   "cannot write %u to %s", value, path);
	return NULL;
}

struct op_error *op_driver_config_read(struct op_driver_config *config)
{
	for (int i = 0; i < OP_N_SETTINGS; i++)
		OP_TRY(read_sysctl(top_file(ranges[i].name), &config->settings[i]));
	for (int c = 0; c < OP_N_COUNTERS; c++)
		for (int i = 0; i < OP_N_COUNTER_FIELDS; i++)
			OP_TRY(read_sysctl(counter_file(c, i), &config->counters[c][i]));
	return read_sysctl(top_file("by_hand"), &config->by_hand);
}

struct op_error *op_driver_config_write(const struct op_driver_config *old,
					const struct op_driver_config *wanted)
{
	for (int i = 0; i < OP_N_SETTINGS; i++)
		if (wanted->settings[i] != old->settings[i])
			OP_TRY(write_sysctl(top_file(ranges[i].name), wanted->settings[i]));
	for (int c = 0; c < OP_N_COUNTERS; c++)
		for (int i = 0; i < OP_N_COUNTER_FIELDS; i++)
			if (wanted->counters[c][i] != old->counters[c][i])
				OP_TRY(write_sysctl(counter_file(c, i), wanted->counters[c][i]));
	return memcmp(old, wanted, sizeof(*old)) ?
		       write_sysctl(top_file("by_hand"), wanted->by_hand) :
		       NULL;
}

static uint64_t period_at(uint32_t rate)
{
	return (OP_NS_PER_S + rate / 2) / rate;
}

/* The kernel's limit may have lowered the frequency that the events were resolved with. */
static uint32_t rate_of(const struct op_settings *settings, const struct op_event *events,
			uint32_t n_events)
{
	for (uint32_t i = 0; i < n_events; i++)
		if (events[i].frequency)
			return events[i].frequency;
	return settings->frequency ?: OP_DEFAULT_HZ;
}

static op_must_check struct op_error *unsupported_event(const struct op_event *event,
							const char *why)
{
	return op_error_new(EOPNOTSUPP, "use --source=perf", "the driver cannot sample %s: %s",
			    event->name, why);
}

/* The driver gives every PMU the same encoding. */
static bool differs_by_core(const struct op_event *event)
{
	op_auto_pmus struct op_pmus pmus = { 0 };

	if (!event->n_encodings)
		return false;
	for (uint32_t i = 0; i < event->n_encodings; i++)
		if (event->encodings[i].config != event->perf_config)
			return true;
	op_pmus_read(&pmus);
	return event->n_encodings < pmus.n;
}

static op_must_check struct op_error *set_counter(uint32_t *counter, const struct op_event *event,
						  uint32_t rate)
{
	bool by_rate = event->frequency ||
		       (event->kind == OP_EVENT_TIMER && event->period == period_at(rate));

	if (event->perf_config1 || event->perf_config2)
		return unsupported_event(event, "it needs a second register");
	if (event->exclude_guest || event->exclude_host)
		return unsupported_event(event, "it counts in guests and the host alike");
	if (differs_by_core(event))
		return unsupported_event(event, "it is not the same on each kind of core");
	if (event->period > INT32_MAX)
		return unsupported_event(event, "the count is above 2147483647");
	counter[OP_COUNTER_EVENT] = event->code;
	if (event->perf_type == PERF_TYPE_HW_CACHE) {
		counter[OP_COUNTER_EVENT] = OP_CODE_CACHE;
		counter[OP_COUNTER_EXTRA] = (uint32_t)event->perf_config;
	} else if (event->perf_type >= PERF_TYPE_RAW) {
		if (!event->code)
			return unsupported_event(event, "it has no event number");
		counter[OP_COUNTER_EXTRA] = (uint32_t)(event->perf_config & OP_EXTRA_BITS);
	}
	counter[OP_COUNTER_UNIT_MASK] = (uint8_t)event->unit_mask;
	counter[OP_COUNTER_COUNT] = by_rate ? 0 : (uint32_t)event->period;
	counter[OP_COUNTER_USE_RATE] = by_rate;
	counter[OP_COUNTER_KERNEL] = event->kernel;
	counter[OP_COUNTER_USER] = event->user;
	counter[OP_COUNTER_ENABLED] = 1;
	return NULL;
}

static op_must_check struct op_error *set_counters(struct op_driver_config *config,
						   const struct op_event *events, uint32_t n_events,
						   uint32_t rate)
{
	int used = 0;

	memset(config->counters, 0, sizeof(config->counters));
	for (const struct op_event *event = events; event < events + n_events; event++) {
		if (!op_event_is_sampled(event))
			continue;
		if (used == OP_N_COUNTERS)
			return unsupported_event(event, "all its counters are taken");
		OP_TRY(set_counter(config->counters[used++], event, rate));
	}
	return NULL;
}

static op_must_check struct op_error *set_value(uint32_t *to, const struct sysctl_range *range,
						uint64_t value, const struct op_notices *clamped)
{
	*to = (uint32_t)op_min(op_max(value, (uint64_t)range->least), (uint64_t)range->most);
	if (*to == value)
		return NULL;
	if (!clamped)
		return op_error_new(ERANGE, "choose a value in that range, or use --source=perf",
				    "the driver's %s goes from %u to %u, and cannot be %" PRIu64,
				    range->name, range->least, range->most, value);
	op_warnf(clamped, ERANGE, NULL, "the driver's %s is %u, as it cannot be %" PRIu64,
		 range->name, *to, value);
	return NULL;
}

struct op_error *op_driver_config_set(struct op_driver_config *config, uint32_t which,
				      const struct op_settings *settings,
				      const struct op_event *events, uint32_t n_events,
				      const struct op_notices *clamped)
{
	const uint64_t values[OP_N_SETTINGS] = {
		[OP_SETTING_BUFSIZE] = settings->cpu_buffer_size ?: settings->buffer_size,
		[OP_SETTING_NOTESIZE] = settings->note_size,
		[OP_SETTING_WATERMARK] = settings->buffer_watershed,
		[OP_SETTING_DEPTH] = settings->depth,
		[OP_SETTING_STACK_SIZE] = settings->stack_size,
		[OP_SETTING_TIMER_RATE] = rate_of(settings, events, n_events),
	};

	for (int i = 0; i < OP_N_SETTINGS; i++) {
		bool is_default = !values[i] && i != OP_SETTING_DEPTH;

		if (which & OP_SETTING_BIT(i))
			OP_TRY(set_value(&config->settings[i], &ranges[i],
					 is_default ? ranges[i].initial : values[i], clamped));
	}
	if (which & OP_SETTING_BIT(OP_SETTING_COUNTERS))
		OP_TRY(set_counters(config, events, n_events,
				    (uint32_t)values[OP_SETTING_TIMER_RATE]));
	config->by_hand &= ~which;
	return NULL;
}

static op_must_check struct op_error *name_event(struct op_event *event)
{
	op_cleanup(op_catalog_deinit) struct op_catalog catalog = { 0 };

	OP_TRY(op_catalog_load(&catalog));
	snprintf(event->name, sizeof(event->name), "EVENT_%#x", event->code);
	op_vec_each(info, &catalog.events) {
		if (info->code != event->code)
			continue;
		snprintf(event->name, sizeof(event->name), "%s", info->name);
		snprintf(event->description, sizeof(event->description), "%s", info->description);
		break;
	}
	return NULL;
}

static enum op_event_kind kind_of(uint32_t code)
{
	if (code == OP_CODE_TIMER)
		return OP_EVENT_TIMER;
	return code >= OP_CODE_SOFTWARE && code < OP_CODE_HARDWARE ? OP_EVENT_SOFTWARE :
								     OP_EVENT_HARDWARE;
}

/* @known is the event that was configured for this counter, if any. Its names are preferred. */
static op_must_check struct op_error *describe_counter(const uint32_t *counter, uint32_t rate,
						       const struct op_event *known,
						       struct op_event *event)
{
	uint32_t code = counter[OP_COUNTER_EVENT], mask = counter[OP_COUNTER_UNIT_MASK];
	uint32_t count = counter[OP_COUNTER_COUNT];
	bool timer = code == OP_CODE_TIMER;

	if (known && op_event_is_sampled(known) && known->code == code &&
	    known->unit_mask == mask) {
		*event = *known;
	} else {
		*event =
			(struct op_event){ .kind = kind_of(code), .code = code, .unit_mask = mask };
		OP_TRY(name_event(event));
	}
	event->count = timer ? 0 : count;
	event->period = timer && !count ? period_at(rate) : count;
	event->frequency = event->period ? 0 : rate;
	event->kernel = counter[OP_COUNTER_KERNEL];
	event->user = counter[OP_COUNTER_USER];
	return NULL;
}

struct op_error *op_driver_config_events(const struct op_driver_config *config,
					 struct op_event *events, uint32_t *n_events,
					 uint32_t event_of[OP_N_COUNTERS])
{
	static const uint32_t timer[OP_N_COUNTER_FIELDS] = OP_TIMER_COUNTER;
	uint32_t rate = config->settings[OP_SETTING_TIMER_RATE], n = 0;
	struct op_event found[OP_EVENTS_MAX];

	for (int c = 0; c < OP_N_COUNTERS; c++) {
		event_of[c] = n;
		if (!config->counters[c][OP_COUNTER_ENABLED])
			continue;
		OP_TRY(describe_counter(config->counters[c], rate,
					n < *n_events ? &events[n] : NULL, &found[n]));
		n++;
	}
	if (!n)
		OP_TRY(describe_counter(timer, rate, NULL, &found[n++]));
	for (uint32_t i = 0; i < *n_events && n < OP_EVENTS_MAX; i++)
		if (!op_event_is_sampled(&events[i]))
			found[n++] = events[i];
	memcpy(events, found, n * sizeof(*found));
	*n_events = n;
	return NULL;
}
