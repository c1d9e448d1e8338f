// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/export/json_writer.h"

#include <inttypes.h>
#include <string.h>

#include "libop/base/text.h"
#include "libop/query/coverage.h"
#include "libop/query/cpu_time.h"

void op_json_next(struct op_buffer *b)
{
	if (b->size && !strchr("[{,", b->data[b->size - 1]))
		op_put_text(b, ",");
}

static void put_key(struct op_buffer *b, const char *key)
{
	op_json_next(b);
	if (key)
		op_put_format(b, "\"%s\":", key);
}

void op_json_text(struct op_buffer *b, const char *key, const char *text)
{
	put_key(b, key);
	if (text)
		op_put_json_text(b, text);
	else
		op_put_text(b, "null");
}

void op_json_number(struct op_buffer *b, const char *key, uint64_t number)
{
	put_key(b, key);
	op_put_format(b, "%" PRIu64, number);
}

void op_json_bool(struct op_buffer *b, const char *key, bool value)
{
	put_key(b, key);
	op_put_text(b, value ? "true" : "false");
}

void op_json_open(struct op_buffer *b, const char *key, const char *bracket)
{
	put_key(b, key);
	op_put_text(b, bracket);
}

static void put_coverage(struct op_buffer *b, const struct op_result *result)
{
	struct op_coverage coverage = op_result_coverage(result);

	if (!op_coverage_is_known(&coverage))
		return;
	op_json_number(b, "cpu_ms", coverage.stats->n[OP_STAT_TARGET_CPU_NS] / OP_NS_PER_MS);
	op_json_number(b, "unsampled_ms", op_unsampled_ns(&coverage) / OP_NS_PER_MS);
	op_json_open(b, "unsampled_apps", "[");
	op_vec_each(app, &result->profile.unsampled) {
		op_json_open(b, NULL, "{");
		op_json_text(b, "app", app->app);
		op_json_number(b, "ms", app->ns / OP_NS_PER_MS);
		op_json_number(b, "short_runs", app->runs);
		op_put_text(b, "}");
	}
	op_put_text(b, "]");
}

static void put_health(struct op_buffer *b, const struct op_result *result)
{
	op_json_open(b, "health", "{");
	op_json_number(b, "samples", result->health.samples);
	op_json_number(b, "lost", op_stats_lost(&result->profile.stats));
	op_json_number(b, "stacks_complete", result->health.complete);
	op_json_number(b, "stacks_truncated", result->health.truncated);
	op_json_open(b, "truncated", "{");
	for (enum op_stack_end end = OP_END_DEPTH; end < OP_END_COUNT; end++)
		if (result->health.by_end[end])
			op_json_number(b, op_stack_end_name(end), result->health.by_end[end]);
	op_put_text(b, "}");
	op_json_number(b, "unnamed", result->health.unnamed);
	for (enum op_stat stat = OP_STAT_RUNTIME_STACKS; stat <= OP_STAT_RUNTIME_APPROXIMATE;
	     stat++)
		op_json_number(b, op_stat_name(stat), result->profile.stats.n[stat]);
	put_coverage(b, result);
	op_json_bool(b, "partial", result->profile.partial);
	op_json_open(b, "warnings", "[");
	op_vec_each(warning, &result->warnings) {
		op_json_open(b, NULL, "{");
		op_json_text(b, "message", (*warning)->message);
		op_json_text(b, "cure", (*warning)->cure);
		op_put_text(b, "}");
	}
	op_put_text(b, "]}");
}

static void put_times(struct op_buffer *b, const struct op_event *event)
{
	if (!event->times.enabled_ns)
		return;
	op_json_bool(b, "scaled", op_event_is_scaled(event));
	op_json_number(b, "enabled_ms", event->times.enabled_ns / OP_NS_PER_MS);
	op_json_number(b, "running_ms", event->times.running_ns / OP_NS_PER_MS);
	op_json_number(b, "absent_ms", event->times.absent_ns / OP_NS_PER_MS);
}

static void put_host_count(struct op_buffer *b, const struct op_profile *profile)
{
	op_auto_vec op_origin_vec hosts = { 0 };

	b->failed |= op_failed(op_profile_hosts(profile, &hosts));
	op_vec_keep(origin, &hosts, strcmp((*origin)->host, OP_SEVERAL_HOSTS) != 0);
	if (hosts.n > 1)
		op_json_number(b, "hosts", hosts.n);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void op_json_profile(struct op_buffer *b, const struct op_result *result)
{
	op_json_text(b, "host", result->origin->host);
	put_host_count(b, &result->profile);
	op_json_text(b, "source", result->origin->source);
	op_json_text(b, "command", result->origin->command);
	op_json_number(b, "start_ms", result->profile.start / OP_NS_PER_MS);
	op_json_number(b, "end_ms", result->profile.end / OP_NS_PER_MS);
	op_json_open(b, "events", "[");
	op_vec_each(column, &result->columns) {
		op_json_open(b, NULL, "{");
		op_json_text(b, "name", column->event->name);
		op_json_text(b, "unit", op_unit_name(column->unit));
		op_json_number(b, "total", column->total);
		if (column->unit == OP_UNIT_SAMPLES)
			op_json_number(b, "period", column->period);
		op_json_number(b, "observations", column->observations);
		put_times(b, column->event);
		op_put_text(b, "}");
	}
	op_put_text(b, "]");
	put_health(b, result);
	if (result->old) {
		op_json_open(b, "old", "{");
		op_json_profile(b, result->old);
		op_put_text(b, "}");
	}
}

const char *op_symbol_language(const struct op_symbol *symbol)
{
	static const char *const names[OP_LANGUAGE_COUNT] = {
		[OP_LANGUAGE_PYTHON] = "python",
		[OP_LANGUAGE_JAVA] = "java",
		[OP_LANGUAGE_JAVASCRIPT] = "javascript",
		[OP_LANGUAGE_WASM] = "wasm",
		[OP_LANGUAGE_RUBY] = "ruby",
		[OP_LANGUAGE_PHP] = "php",
	};
	const struct op_ident *ident = symbol->image->ident;

	return ident->kind == OP_IMAGE_RUNTIME ? names[op_language_of_image(ident->path)] : NULL;
}

const char *op_symbol_kind(const struct op_symbol *symbol)
{
	const struct op_ident *ident = symbol->image->ident;

	if (symbol->flags & OP_SYMBOL_MARK)
		return symbol->flags & OP_SYMBOL_TRUNCATED ? "truncated" : "mark";
	if (symbol->flags & OP_SYMBOL_KERNEL)
		return "kernel";
	if (ident->kind == OP_IMAGE_RUNTIME)
		return "runtime";
	if (symbol->flags & OP_SYMBOL_JIT)
		return "jit";
	if (ident->kind == OP_IMAGE_GUEST)
		return "guest";
	if (ident->kind == OP_IMAGE_UNKNOWN)
		return "unknown";
	return op_ident_is_library(ident) ? "library" : "program";
}
