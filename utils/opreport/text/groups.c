// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --by: a row for each host, application, unit, container, pod or value of a label. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/profile/host_labels.h"
#include "libop/query/groups.h"
#include "utils/common/layout.h"
#include "utils/opreport/report.h"

#define LABEL "label:"
#define CHOICES "choose from host, app, unit, container, pod and label:KEY"

enum {
	VALUE_WIDTH = 13,
	PERCENT_WIDTH = 9,
	NAME_WIDTH_MAX = 48
};

/* Any other word is the key of a label. */
static enum op_grouping parse_grouping(const char *word, const char **key)
{
	static const struct op_choice choices[] = {
		{ "host", OP_BY_HOST },		  { "app", OP_BY_APP },
		{ "application", OP_BY_APP },	  { "unit", OP_BY_UNIT },
		{ "container", OP_BY_CONTAINER }, { "pod", OP_BY_POD },
	};

	*key = word + (op_starts_with(word, LABEL) ? strlen(LABEL) : 0);
	for (size_t i = 0; i < OP_ARRAY_SIZE(choices); i++)
		if (!strcmp(choices[i].word, word))
			return choices[i].value;
	return OP_BY_LABEL;
}

struct op_error *op_check_grouping(const char *by)
{
	const char *key;

	parse_grouping(by, &key);
	return *key && !strchr(key, '=') ?
		       NULL :
		       op_error_new(EINVAL, CHOICES, "--by: bad value '%s'", by);
}

static op_must_check struct op_error *check_label(const struct op_profile *profile, const char *key)
{
	op_vec_each(origin, &profile->origins)
		if (op_host_label_matches(origin->labels, key))
			return NULL;
	return op_error_new(EINVAL, CHOICES ", with a key that --hosts shows",
			    "--by: no host has the label '%s'", key);
}

static void put_name(struct op_buffer *b, const struct op_report *report, enum op_grouping by,
		     const char *name)
{
	if (!*name)
		op_put_text(b, "[none]");
	else if (by == OP_BY_LABEL)
		op_put_text(b, name);
	else
		op_put_printable(
			b, by == OP_BY_APP && !report->long_filenames ? op_basename(name) : name,
			NULL);
}

static void put_line(struct op_buffer *b, const struct op_report *report, enum op_grouping by,
		     const struct op_group *group, uint64_t total, size_t width)
{
	size_t start;

	op_put_format(b, "%-*" PRIu64 " ", VALUE_WIDTH - 1, group->value);
	start = b->size;
	op_put_percent(b, group->value, total);
	op_put_padding(b, start, PERCENT_WIDTH);
	start = b->size;
	put_name(b, report, by, group->name);
	op_put_padding(b, start, width);
	if (!group->unusual) {
		op_put_text(b, "-\n");
		return;
	}
	op_put_format(b, "%.1f%% against %.1f%% in ", group->share, group->usual_share);
	op_put_between(b, "", group->unusual->name, "\n");
}

struct op_error *op_report_groups(const struct op_report *report)
{
	const struct op_result *result = report->result;
	op_cleanup(op_groups_deinit) struct op_groups groups = { 0 };
	op_auto_buffer struct op_buffer b = { 0 };
	const char *key;
	enum op_grouping by = parse_grouping(report->by, &key);
	size_t width = strlen(key);

	if (report->order.n > 1 || (report->order.n && report->order.keys[0] != OP_SORT_SAMPLE))
		return op_error_new(EINVAL, "leave it out", "--sort: --by ranks by samples");
	if (by == OP_BY_LABEL)
		OP_TRY(check_label(&result->profile, key));
	if (!result->columns.n)
		return NULL;

	uint32_t index = op_report_one_column(report);
	const struct op_column *column = &result->columns.v[index];

	OP_TRY(op_group_entries(result, index, by, key, &groups));
	op_vec_keep(group, &groups,
		    op_percent(group->value, column->total) >= report->args.threshold);
	op_vec_each(group, &groups) {
		put_name(&b, report, by, group->name);
		width = op_max(width, op_min(b.size, (size_t)NAME_WIDTH_MAX));
		op_buffer_cut(&b, 0);
	}
	width += 2;
	if (!report->no_header) {
		op_put_header(&b, result, "");
		op_put_format(&b, "%-*s%-*s", VALUE_WIDTH, op_unit_name(column->unit),
			      PERCENT_WIDTH, "%");

		size_t start = b.size;

		op_put_printable(&b, key, NULL);
		op_put_padding(&b, start, width);
		op_put_text(&b, "differs from the rest\n");
	}
	for (size_t i = 0; i < groups.n; i++)
		put_line(&b, report, by, &groups.v[report->order.reverse ? groups.n - 1 - i : i],
			 column->total, width);
	return op_write_buffer(report->out, &b);
}
