// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport: chooses a view from the options, runs the query that it needs, and writes it. */
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/query/compare.h"
#include "utils/opreport/report.h"

/* The options that choose or modify a view, as bits. */
enum view_option {
	SYMBOLS = 1 << 0,
	DETAILS = 1 << 1,
	CALLGRAPH = 1 << 2,
	LINES = 1 << 3,
	INLINES = 1 << 4,
	ADDRESSES = 1 << 5,
	ACCUMULATED = 1 << 6,
	GLOBAL_PERCENT = 1 << 7,
	THRESHOLD = 1 << 8,
	STATS = 1 << 9,
	SESSIONS = 1 << 10,
	TIMELINE = 1 << 11,
	INTERVAL = 1 << 12,
	PROBES = 1 << 13,
	TREE = 1 << 14,
	INVERT = 1 << 15,
	CHILDREN = 1 << 16,
	MARK_NOISE = 1 << 17,
	PROCESSES = 1 << 18,
	THREADS = 1 << 19,
	SERVE = 1 << 20,
	HOSTS = 1 << 21,
	BY = 1 << 22,
	/* Exports accept these options, because they contain that information anyway. */
	EXPORT = SYMBOLS | CALLGRAPH | INLINES | PROBES,
	TABLE = SYMBOLS | LINES | INLINES | ADDRESSES | ACCUMULATED | GLOBAL_PERCENT | THRESHOLD,
	XML = SYMBOLS | LINES | INLINES | ADDRESSES | THRESHOLD,
};

#define WANT_CALLS (OP_WANT_CALLS | OP_WANT_EXCLUDED)
#define WANT_STACKS (OP_WANT_STACKS | OP_WANT_EVENT_COLUMNS)
#define WANT_PROBES (WANT_STACKS | OP_WANT_LATE_RETURNS)
#define WANT_EXPORT (OP_WANT_CALLS | OP_WANT_EVENT_COLUMNS | OP_WANT_ORDER)
#define WANT_XML (OP_WANT_ANY_COLUMNS | OP_WANT_POOLED | OP_WANT_ORDER)
#define BY_FUNCTION (OP_WANT_POOLED | OP_WANT_NO_ADDRESSES)

#define EXIT_REGRESSION 2
#define INTERVAL_DAYS_MAX 3650

/* The view that is shown is the first of its format that the options choose. */
static const struct view {
	const char *format;
	uint32_t chosen_by; /* any of these options chooses the view; 0 for the format's default */
	uint32_t allows; /* the other options that it allows */
	uint32_t want; /* what it needs from the query */
	op_must_check struct op_error *(*write)(const struct op_report *report);
} views[] = {
	{ "text", SERVE, EXPORT | LINES, 0, op_report_serve },
	{ "text", SESSIONS, 0, 0, op_report_sessions },
	{ "text", HOSTS, 0, 0, op_report_hosts },
	{ "text", STATS, 0, OP_WANT_EVENT_COLUMNS | OP_WANT_EMPTY | BY_FUNCTION, op_report_stats },
	{ "text", BY, THRESHOLD, OP_WANT_SYMBOLS | OP_WANT_EVENT_COLUMNS | OP_WANT_NO_ADDRESSES,
	  op_report_groups },
	{ "text", TIMELINE, THRESHOLD | INTERVAL,
	  OP_WANT_EVENT_COLUMNS | OP_WANT_TIMES | OP_WANT_NO_IMAGES | BY_FUNCTION,
	  op_report_timeline },
	{ "text", PROCESSES, THRESHOLD | PROBES, OP_WANT_EVENT_COLUMNS | OP_WANT_NO_ADDRESSES,
	  op_report_tasks },
	{ "text", THREADS, THRESHOLD | PROBES, OP_WANT_EVENT_COLUMNS | BY_FUNCTION,
	  op_report_tasks },
	{ "text", TREE | INVERT, EXPORT | LINES | THRESHOLD,
	  WANT_STACKS | OP_WANT_COMPARISON | BY_FUNCTION, op_report_tree },
	{ "text", PROBES, SYMBOLS | DETAILS | CALLGRAPH | THRESHOLD, WANT_PROBES | OP_WANT_POOLED,
	  op_report_probes },
	{ "text", CHILDREN, TABLE & ~ACCUMULATED, OP_WANT_STACKS | OP_WANT_COMPARISON | BY_FUNCTION,
	  op_report_symbols },
	{ "text", CALLGRAPH, TABLE, WANT_CALLS | BY_FUNCTION, op_report_callgraph },
	{ "text", DETAILS, TABLE, OP_WANT_SYMBOLS | OP_WANT_POOLED, op_report_symbols },
	{ "text", SYMBOLS | LINES | INLINES | ADDRESSES | ACCUMULATED, TABLE,
	  OP_WANT_SYMBOLS | OP_WANT_COMPARISON | BY_FUNCTION, op_report_symbols },
	{ "text", 0, GLOBAL_PERCENT | THRESHOLD, BY_FUNCTION, op_report_summary },
	{ "xml", CALLGRAPH, XML, WANT_CALLS | WANT_XML, op_report_xml },
	{ "xml", 0, XML | DETAILS, OP_WANT_SYMBOLS | WANT_XML, op_report_xml },
	{ "folded", 0, EXPORT | LINES | MARK_NOISE, WANT_STACKS | OP_WANT_COMPARISON | BY_FUNCTION,
	  op_report_folded },
	{ "html", SERVE, EXPORT | LINES, 0, op_report_serve },
	{ "html", 0, EXPORT | LINES,
	  WANT_EXPORT | OP_WANT_SERIES | OP_WANT_SOURCES | OP_WANT_COMPARISON, op_report_html },
	{ "firefox", 0, EXPORT | LINES,
	  WANT_STACKS | OP_WANT_TIMES | OP_WANT_SERIES | OP_WANT_PROCESSES | OP_WANT_ORDER,
	  op_report_firefox },
	{ "json", PROCESSES | THREADS, EXPORT | LINES, WANT_EXPORT, op_report_json },
	{ "json", 0, EXPORT | LINES, WANT_EXPORT | OP_WANT_COMPARISON | BY_FUNCTION,
	  op_report_json },
	{ "pprof", 0, EXPORT | LINES, WANT_EXPORT | OP_WANT_CALL_SITES, op_report_pprof },
	{ "callgrind", 0, EXPORT | LINES,
	  WANT_EXPORT | OP_WANT_LINES | OP_WANT_CALL_SITES | OP_WANT_POOLED, op_report_callgrind },
};

struct opreport {
	struct op_report report;
	char *format, *output, *sort, *interval, *fail_above, *fail_total_above, *port;
	int xml, reverse, stats, sessions, hosts, timeline, probes, tree;
};

static void opreport_deinit(struct opreport *c)
{
	op_query_args_deinit(&c->report.args);
	free(c->report.by);
	free(c->format);
	free(c->output);
	free(c->sort);
	free(c->interval);
	free(c->port);
	free(c->fail_above);
	free(c->fail_total_above);
}

static const struct op_help command_help = {
	.usage = "[OPTION...] [PROFILE SPECIFICATION...]",
	.summary =
		"Show where a profile's time went: by default, in which programs and libraries.\n"
		"The specification selects samples, as in app:nginx, since:-1h or session:NAME.\n",
	.examples = "  opreport -l -t 1                       # functions with 1% or more\n"
		    "  opreport --format=html -o report.html  # a flame graph\n"
		    "  opreport -l { session:previous } { }   # what changed since the last run\n",
	.common = (const char *const[]){ "symbols", "callgraph", "tree", "debug-info", "threshold",
					 "focus", "format", "output-file", "serve", "stats",
					 "session-dir", NULL },
};

/* popt would take any word after a plain --serve for its port, even one of the specification. */
static bool is_port(const char *word)
{
	return word && op_parse_u64(word, 10, &(uint64_t){ 0 });
}

static op_must_check struct op_error *parse(struct opreport *c, int argc, const char **argv)
{
	struct op_report *r = &c->report;
	const struct poptOption options[] = {
		OP_FLAG("symbols", 'l', r->symbols, "a row for each function"),
		OP_FLAG("details", 'd', r->details, "a row for each function and each address"),
		OP_FLAG("callgraph", 'c', r->callgraph, "each function's callers and callees"),
		OP_FLAG("children", 0, r->children, "each function with all that it calls"),
		OP_FLAG("tree", 0, c->tree, "the call tree, from the outermost frames"),
		OP_FLAG("invert", 0, r->invert, "the call tree, from the sampled functions"),
		OP_VALUE(
			"fail-above", 0, c->fail_above, "PERCENT",
			"in a comparison, exit with 2 if a function's share grew by more than this many points"),
		OP_VALUE("fail-total-above", 0, c->fail_total_above, "PERCENT",
			 "in a comparison, exit with 2 if the total grew by more than this"),
		OP_FLAG("mark-noise", 0, r->mark_noise,
			"in a folded comparison, end unchanged stacks in [noise]"),
		OP_FLAG("stats", 0, c->stats, "samples kept and lost, and stacks completed"),
		OP_FLAG("probes", 0, c->probes, "calls of probed functions, and their times"),
		OP_FLAG("processes", 0, r->processes,
			"a row for each process, with its pid, user and start"),
		OP_FLAG("threads", 0, r->threads, "a row for each name of a thread"),
		OP_FLAG("sessions", 0, c->sessions, "the stored sessions, with times and sizes"),
		OP_FLAG("hosts", 0, c->hosts, "a fleet's hosts, with their last times and losses"),
		OP_VALUE("by", 0, r->by, "WHAT",
			 "rank by host, app, unit, container, pod or label:KEY"),
		OP_FLAG("timeline", 0, c->timeline, "load by application over time"),
		OP_VALUE("interval", 0, c->interval, "DURATION", "the timeline's step, such as 5m"),
		OP_VALUE("format", 0, c->format, "NAME",
			 "text, html, folded, json, pprof, firefox, callgrind or xml"),
		{ .longName = "serve",
		  .argInfo = POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL,
		  .arg = &c->port,
		  .descrip = "explore in a browser; prints the address",
		  .argDescrip = "PORT" },
		OP_FLAG("xml", 'X', c->xml, "the same as --format=xml"),
		OP_VALUE("output-file", 'o', c->output, "FILE", "write the report to FILE"),
		OP_FLAG("debug-info", 'g', r->debug_info, "show source files and lines"),
		OP_FLAG("inline", 0, r->inlines, "show inlined calls as functions and frames"),
		OP_FLAG("show-address", 'w', r->show_address, "show addresses"),
		OP_FLAG("accumulated", 'a', r->accumulated, "show running totals"),
		OP_FLAG("global-percent", '%', r->global_percent,
			"all percentages are of the total"),
		OP_FLAG("long-filenames", 'f', r->long_filenames, "show whole paths"),
		OP_FLAG("no-header", 'n', r->no_header, "leave out the header and the titles"),
		OP_VALUE("sort", 's', c->sort, "KEYS",
			 "sort by sample, image, app-name, symbol, debug or vma"),
		OP_FLAG("reverse-sort", 'r', c->reverse, "sort in the opposite order"),
		POPT_TABLEEND
	};

	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
		if (!strcmp(argv[i], "--serve") && !is_port(argv[i + 1]))
			argv[i] = "--serve=0";
	return op_query_args_parse(&r->args, argc, argv, &command_help, options, OP_ARGS_ALL);
}

static op_must_check struct op_error *parse_sort_order(struct opreport *c)
{
	static const struct op_choice keys[] = {
		{ "sample", OP_SORT_SAMPLE },
		{ "image", OP_SORT_IMAGE },
		{ "app-name", OP_SORT_APP },
		{ "symbol", OP_SORT_SYMBOL },
		{ "debug", OP_SORT_DEBUG },
		{ "vma", OP_SORT_VMA },
		{ 0 },
	};
	op_cleanup(op_words_deinit) struct op_words words = { 0 };
	struct op_order *order = &c->report.order;
	uint32_t seen = 0, key = 0;

	order->reverse = c->reverse;
	order->inclusive = c->report.children;
	order->full_names = c->report.long_filenames;
	OP_TRY(op_words_split(&words, c->sort ?: ""));
	op_vec_each(word, &words) {
		OP_TRY(op_choose("--sort", *word, keys, &key));
		if (!(seen & 1U << key))
			order->keys[order->n++] = key;
		seen |= 1U << key;
	}
	return NULL;
}

static op_must_check struct op_error *unknown_format(const char *format)
{
	op_auto_buffer struct op_buffer cure = { 0 };

	for (size_t i = 0; i < OP_ARRAY_SIZE(views); i++)
		if (!views[i].chosen_by)
			op_put_format(&cure, "%s%s", cure.size ? ", " : "choose from ",
				      views[i].format);
	return op_error_new(EINVAL, op_buffer_text(&cure), "--format: unknown value '%s'", format);
}

static bool is_comparison(const struct op_query *query)
{
	return op_words_have(&query->spec, "{") || op_words_have(&query->spec, "{}");
}

/* Symbol filters and comparisons have no meaning in the summary by image, so they imply -l. */
static bool implies_symbols(const struct op_query *query)
{
	return query->include_symbols.n || query->exclude_symbols.n || is_comparison(query);
}

static op_must_check struct op_error *choose_view(const struct opreport *c, const struct view **out)
{
	const struct op_report *r = &c->report;
	const struct op_choice given[] = {
		{ "--symbols", r->symbols ? SYMBOLS : 0 },
		{ "--details", r->details ? DETAILS : 0 },
		{ "--callgraph", r->callgraph ? CALLGRAPH : 0 },
		{ "--debug-info", r->debug_info ? LINES : 0 },
		{ "--inline", r->inlines ? INLINES : 0 },
		{ "--show-address", r->show_address ? ADDRESSES : 0 },
		{ "--accumulated", r->accumulated ? ACCUMULATED : 0 },
		{ "--global-percent", r->global_percent ? GLOBAL_PERCENT : 0 },
		{ "--threshold", r->args.has_threshold ? THRESHOLD : 0 },
		{ "--stats", c->stats ? STATS : 0 },
		{ "--sessions", c->sessions ? SESSIONS : 0 },
		{ "--hosts", c->hosts ? HOSTS : 0 },
		{ "--by", r->by ? BY : 0 },
		{ "--timeline", c->timeline ? TIMELINE : 0 },
		{ "--processes", r->processes ? PROCESSES : 0 },
		{ "--threads", r->threads ? THREADS : 0 },
		{ "--probes", c->probes ? PROBES : 0 },
		{ "--tree", c->tree ? TREE : 0 },
		{ "--invert", r->invert ? INVERT : 0 },
		{ "--children", r->children ? CHILDREN : 0 },
		{ "--interval", c->interval ? INTERVAL : 0 },
		{ "--serve", c->port ? SERVE : 0 },
		{ "--mark-noise", r->mark_noise ? MARK_NOISE : 0 },
	};
	const char *format = c->format ?: c->xml ? "xml" : "text", *chooser = NULL;
	uint32_t asked = implies_symbols(&r->args.query) ? SYMBOLS : 0;
	const struct view *view = views;

	if (c->xml && strcmp(format, "xml") != 0)
		return op_error_new(EINVAL, "leave one out", "--xml cannot go with --format=%s",
				    format);
	for (size_t i = 0; i < OP_ARRAY_SIZE(given); i++)
		asked |= given[i].value;
	while (strcmp(view->format, format) != 0 || (view->chosen_by && !(view->chosen_by & asked)))
		if (++view == views + OP_ARRAY_SIZE(views))
			return unknown_format(format);
	for (size_t i = 0; i < OP_ARRAY_SIZE(given); i++)
		if (given[i].value & view->chosen_by)
			chooser = chooser ?: given[i].word;
	for (size_t i = 0; i < OP_ARRAY_SIZE(given); i++)
		if (given[i].value & ~(view->chosen_by | view->allows))
			return op_error_new(EINVAL, "leave it out, or see 'man opreport'",
					    "%s cannot go with %s%s", given[i].word,
					    chooser ?: "--format=", chooser ? "" : format);
	*out = view;
	return NULL;
}

static op_must_check struct op_error *need_comparison(const struct opreport *c, const char *option)
{
	if (is_comparison(&c->report.args.query) && !c->sessions && !c->hosts)
		return NULL;
	return op_error_new(EINVAL, "add '{ OLD } { NEW }'", "%s needs a comparison", option);
}

/* Reads the limit of a gate, if its @option was given. */
static op_must_check struct op_error *parse_gate(struct opreport *c, const char *option,
						 const char *text, double *limit)
{
	if (!text)
		return NULL;
	if (!op_parse_percent(text, limit))
		return op_error_new(EINVAL, "give a percentage", "%s: bad value '%s'", option,
				    text);
	c->report.args.query.want |= OP_WANT_VERDICT;
	return need_comparison(c, option);
}

/* OProfile's -o takes any name, so a name that suggests a format gets only a hint. */
static void hint_format(const struct opreport *c)
{
	static const struct {
		const char *suffix, *format;
	} hints[] = {
		{ ".html", "html" },   { ".htm", "html" },	{ ".svg", "html" },
		{ ".json", "json" },   { ".folded", "folded" }, { ".pb.gz", "pprof" },
		{ ".pprof", "pprof" }, { ".pgo", "pprof" },	{ ".xml", "xml" },
	};
	char cure[32];

	for (size_t i = 0; i < OP_ARRAY_SIZE(hints) && c->output && !c->format && !c->xml; i++) {
		if (!op_ends_with(c->output, hints[i].suffix))
			continue;
		snprintf(cure, sizeof(cure), "add --format=%s", hints[i].format);
		op_warnf(c->report.args.query.notices, EINVAL, cure,
			 "%s holds plain text, whatever its name", c->output);
	}
}

static op_must_check struct op_error *parse_interval(const char *text, uint64_t *ms)
{
	if (!op_parse_duration(text, 1000, ms))
		return op_error_new(EINVAL, "give a duration such as 10s, 5m or 1h",
				    "--interval: bad value '%s'", text);
	if (*ms > INTERVAL_DAYS_MAX * 86400000ULL)
		return op_error_new(ERANGE, "give a shorter one", "--interval: %s is more than %dd",
				    text, INTERVAL_DAYS_MAX);
	return NULL;
}

static op_must_check struct op_error *parse_port(struct opreport *c)
{
	uint64_t port;

	if (!op_parse_u64(c->port, 10, &port) || port > UINT16_MAX)
		return op_error_new(EINVAL, "give a port up to 65535, or none",
				    "--serve: bad value '%s'", c->port);
	if (c->output || c->fail_above || c->fail_total_above)
		return op_error_new(EINVAL, "leave it out, or use --format=html",
				    "%s cannot go with --serve",
				    c->output	  ? "--output-file" :
				    c->fail_above ? "--fail-above" :
						    "--fail-total-above");
	c->report.port = (uint16_t)port;
	return NULL;
}

static op_must_check struct op_error *query_for(const struct view *view, struct op_report *report,
						struct op_result **out)
{
	if (view->write == op_report_timeline)
		return op_query_timeline(report, out);
	return view->write == op_report_html ? op_query_html(report, out) :
					       op_query_run(&report->args.query, out);
}

static op_must_check struct op_error *run(int argc, const char **argv, bool *regressed)
{
	double limit = 0, total_limit = 0;
	op_cleanup(opreport_deinit) struct opreport c = { 0 };
	op_auto_result struct op_result *result = NULL;
	struct op_report *report = &c.report;
	const struct view *view = NULL;
	struct op_output output;

	OP_TRY(parse(&c, argc, argv));
	if (report->args.done)
		return NULL;
	OP_TRY(parse_sort_order(&c));
	OP_TRY(choose_view(&c, &view));
	if (c.interval)
		OP_TRY(parse_interval(c.interval, &report->interval_ms));
	report->args.query.want = view->want | (report->debug_info ? OP_WANT_LINES : 0) |
				  (report->inlines ? OP_WANT_INLINES : 0) |
				  (report->processes ? OP_WANT_PROCESSES : 0);
	if (report->debug_info &&
	    (view->write == op_report_tree || view->write == op_report_folded))
		report->args.query.want |= OP_WANT_CALL_SITES;
	report->args.query.probes = c.probes;
	OP_TRY(parse_gate(&c, "--fail-above", c.fail_above, &limit));
	OP_TRY(parse_gate(&c, "--fail-total-above", c.fail_total_above, &total_limit));
	if (report->mark_noise)
		OP_TRY(need_comparison(&c, "--mark-noise"));
	if (c.port)
		OP_TRY(parse_port(&c));
	if (report->by)
		OP_TRY(op_check_grouping(report->by));
	if (!c.sessions && !c.hosts && !c.port) {
		OP_TRY(query_for(view, report, &result));
		op_query_args_explain(&report->args, result);
	}
	OP_TRY(op_output_open(&output, c.output));
	report->result = result;
	report->out = output.file;
	OP_TRY(op_output_finish(&output, view->write(report)));
	hint_format(&c);
	if (c.fail_total_above)
		op_find_total_growth(result, total_limit, regressed);
	return c.fail_above ? op_find_regressions(result, limit, regressed) : NULL;
}

int main(int argc, const char **argv)
{
	bool regressed = false;

	return op_cli_status(run(argc, argv, &regressed)) ?: regressed ? EXIT_REGRESSION : 0;
}
