// SPDX-License-Identifier: GPL-2.0-or-later
#include "sysctl.h"

#include "buffer.h"
#include "counters.h"
#include "notes.h"
#include "reader.h"
#include "run.h"

struct setting_range {
	const char *name;
	u32 least, most;
};

/* A sysctl file that reports a value or triggers an action, rather than holding a setting. */
struct control_file {
	const char *name;
	umode_t mode;
	u64 (*get)(void);
	int (*set)(u32 value);
	bool running_only; /* fails with EINVAL unless the state is OP_RUNNING */
};

#define OP_SETTING_RANGE(constant, name, initial, least, most) [constant] = { #name, least, most },
#define OP_SETTING_DEFAULT(constant, name, initial, least, most) [constant] = initial,
#define OP_FIELD_RANGE(constant, name, most) [constant] = { #name, 0, most },

static const struct setting_range op_setting_ranges[] = { OP_SETTINGS(OP_SETTING_RANGE) };
static const struct setting_range op_field_ranges[] = { OP_COUNTER_FIELDS(OP_FIELD_RANGE) };

static DEFINE_MUTEX(op_config_lock);
static struct op_run_config op_config = { .settings = { OP_SETTINGS(OP_SETTING_DEFAULT) } };
static u32 op_by_hand;

void op_sysctl_snapshot(struct op_run_config *config)
{
	mutex_lock(&op_config_lock);
	*config = op_config;
	mutex_unlock(&op_config_lock);
}

static int show(u64 value, void *buffer, size_t *size, loff_t *position)
{
	unsigned long shown = value;
	struct ctl_table table = { .data = &shown, .maxlen = sizeof(shown) };

	return proc_doulongvec_minmax(&table, 0, buffer, size, position);
}

/* The whole of one write must be one number. */
static int parse(const char *text, size_t size, loff_t *position, u32 *value)
{
	char copy[32];

	if (*position || size >= sizeof(copy) || memchr(text, '\0', size))
		return -EINVAL;
	memcpy(copy, text, size);
	copy[size] = '\0';
	if (kstrtou32(strim(copy), 0, value))
		return -EINVAL;
	*position += size;
	return 0;
}

/* extra1 is the range, and extra2 the number of the bit in by_hand. */
static int handle_setting(op_ctl_table *table, int write, void *buffer, size_t *size,
			  loff_t *position)
{
	const struct setting_range *range = table->extra1;
	u32 *setting = table->data, value;

	if (!write)
		return show(READ_ONCE(*setting), buffer, size, position);
	if (parse(buffer, *size, position, &value) || value < range->least || value > range->most)
		return -EINVAL;
	mutex_lock(&op_config_lock);
	WRITE_ONCE(*setting, value);
	op_by_hand |= BIT((unsigned long)table->extra2);
	mutex_unlock(&op_config_lock);
	return 0;
}

static int handle_control(op_ctl_table *table, int write, void *buffer, size_t *size,
			  loff_t *position)
{
	const struct control_file *control = table->extra1;
	u32 value;
	int err;

	/* The final read, at the end of the file, must not reset nr_interrupts again. */
	if (!write && (*position || !*size)) {
		*size = 0;
		return 0;
	}
	if (write && parse(buffer, *size, position, &value))
		return -EINVAL;
	if (mutex_lock_interruptible(&op_run_lock))
		return -EINTR;
	if (control->running_only && op_run.state != OP_RUNNING)
		err = -EINVAL;
	else
		err = write ? control->set(value) : show(control->get(), buffer, size, position);
	mutex_unlock(&op_run_lock);
	return err;
}

static u64 get_interrupts(void)
{
	static u64 reported;
	u64 before = reported;

	reported = op_buffers_total(OP_BUFFER_SAMPLES).taken;
	return reported - before;
}

static int set_dump(u32 value)
{
	op_reader_dump();
	return 0;
}

static int set_dump_stop(u32 value)
{
	return op_run_halt();
}

static int set_pause(u32 value)
{
	return value > 1 ? -EINVAL : op_run_pause(value);
}

static int set_by_hand(u32 value)
{
	if (value & ~(GENMASK(OP_N_SETTINGS - 1, 0) | BIT(OP_SETTING_COUNTERS)))
		return -EINVAL;
	mutex_lock(&op_config_lock);
	op_by_hand = value;
	mutex_unlock(&op_config_lock);
	return 0;
}

#define OP_GETTER(name, value)      \
	static u64 get_##name(void) \
	{                           \
		return value;       \
	}

OP_GETTER(dump, op_reader_dump_pending())
OP_GETTER(pause, op_run.state == OP_RUNNING && op_run.paused)
OP_GETTER(by_hand, READ_ONCE(op_by_hand))
OP_GETTER(state, op_run.state)
OP_GETTER(version, OP_DRIVER_VERSION)
OP_GETTER(cpu_type, op_counters_cpu_type())
OP_GETTER(overflow, op_buffers_total(OP_BUFFER_SAMPLES).lost_in_run)
OP_GETTER(note_overflow, op_notes_total().lost_in_run)
OP_GETTER(samples, op_buffers_total(OP_BUFFER_SAMPLES).taken)
OP_GETTER(samples_lost, op_buffers_total(OP_BUFFER_SAMPLES).lost)
OP_GETTER(bytes, op_buffers_total(OP_BUFFER_SAMPLES).bytes)
OP_GETTER(notes, op_notes_total().taken)
OP_GETTER(notes_lost, op_notes_total().lost)

static const struct control_file op_controls[] = {
	{ .name = "dump", .mode = 0666, .get = get_dump, .set = set_dump, .running_only = true },
	{ .name = "dump_stop",
	  .mode = 0644,
	  .get = get_dump,
	  .set = set_dump_stop,
	  .running_only = true },
	{ .name = "pause", .mode = 0644, .get = get_pause, .set = set_pause },
	{ .name = "by_hand", .mode = 0644, .get = get_by_hand, .set = set_by_hand },
	{ .name = "state", .mode = 0444, .get = get_state },
	{ .name = "version", .mode = 0444, .get = get_version },
	{ .name = "cpu_type", .mode = 0444, .get = get_cpu_type },
	{ .name = "nr_interrupts", .mode = 0444, .get = get_interrupts },
	{ .name = "buffer_overflow", .mode = 0444, .get = get_overflow },
	{ .name = "note_buffer_overflow", .mode = 0444, .get = get_note_overflow },
	{ .name = "total_samples", .mode = 0444, .get = get_samples },
	{ .name = "total_samples_lost", .mode = 0444, .get = get_samples_lost },
	{ .name = "total_bytes", .mode = 0444, .get = get_bytes },
	{ .name = "total_notes", .mode = 0444, .get = get_notes },
	{ .name = "total_notes_lost", .mode = 0444, .get = get_notes_lost },
};

#define OP_N_TOP_FILES (OP_N_SETTINGS + ARRAY_SIZE(op_controls))

static struct ctl_table op_top_table[OP_N_TOP_FILES + 1];
static struct ctl_table op_counter_tables[OP_N_COUNTERS][OP_N_COUNTER_FIELDS + 1];
static struct ctl_table_header *op_directories[1 + OP_N_COUNTERS];

static struct ctl_table setting_file(const struct setting_range *range, u32 *value,
				     unsigned long bit)
{
	return (struct ctl_table){
		.procname = range->name,
		.data = value,
		.mode = 0644,
		.proc_handler = handle_setting,
		.extra1 = (void *)range,
		.extra2 = (void *)bit,
	};
}

static struct ctl_table_header *add_top_directory(void)
{
	for (int i = 0; i < OP_N_SETTINGS; i++)
		op_top_table[i] = setting_file(&op_setting_ranges[i], &op_config.settings[i], i);
	for (size_t i = 0; i < ARRAY_SIZE(op_controls); i++)
		op_top_table[OP_N_SETTINGS + i] = (struct ctl_table){
			.procname = op_controls[i].name,
			.mode = op_controls[i].mode,
			.proc_handler = handle_control,
			.extra1 = (void *)&op_controls[i],
		};
	return register_sysctl_sz(OP_SYSCTL_DIR, op_top_table, OP_N_TOP_FILES);
}

static struct ctl_table_header *add_counter_directory(int counter)
{
	struct ctl_table *table = op_counter_tables[counter];
	char path[sizeof(OP_SYSCTL_DIR "/0")];

	for (int i = 0; i < OP_N_COUNTER_FIELDS; i++)
		table[i] = setting_file(&op_field_ranges[i], &op_config.counters[counter][i],
					OP_SETTING_COUNTERS);
	snprintf(path, sizeof(path), OP_SYSCTL_DIR "/%c", '0' + counter);
	return register_sysctl_sz(path, table, OP_N_COUNTER_FIELDS);
}

int op_sysctl_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(op_directories); i++) {
		op_directories[i] = i ? add_counter_directory(i - 1) : add_top_directory();
		if (!op_directories[i]) {
			op_sysctl_exit();
			return -ENOMEM;
		}
	}
	return 0;
}

void op_sysctl_exit(void)
{
	for (size_t i = ARRAY_SIZE(op_directories); i--;)
		unregister_sysctl_table(op_directories[i]);
}
