// SPDX-License-Identifier: GPL-2.0-or-later
/* Explains a query that finds no samples, and the words of a specification that match none. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/event/few_samples.h"
#include "libop/profile/labels.h"
#include "libop/query/sessions.h"
#include "libop/query/steps.h"

#define SEE_SESSIONS "'opreport --sessions' shows the times and hosts that are stored"

#define SEE_HOSTS "'opreport --hosts' shows the hosts, their labels and their times"

static const char *see_origins(const struct op_profile *profile, bool by_label)
{
	if (profile->traits & OP_MANY_HOSTS)
		return SEE_HOSTS;
	return by_label ? "only a fleet has labels, which 'opsend --label' gives" : SEE_SESSIONS;
}

static bool matches_a_context(const struct op_profile *profile, const struct op_selection *one)
{
	op_table_each(const struct op_context, context, &profile->contexts)
		if (op_selection_wants_origin(one, &profile->origins.v[context->origin]) &&
		    op_selection_wants_process(one, context, NULL) &&
		    op_selection_wants_context(one, context, &profile->events.v[context->event]))
			return true;
	return false;
}

static bool matches_an_origin(const struct op_profile *profile, const struct op_selection *one)
{
	op_vec_each(origin, &profile->origins)
		if (op_selection_wants_origin(one, origin))
			return true;
	return false;
}

static bool matches_a_process(const struct op_profile *profile, const struct op_selection *one)
{
	op_table_each(const struct op_profile_process, process, &profile->processes)
		if (op_selection_wants_process(one, NULL, process))
			return true;
	return false;
}

static bool matches_an_image(const struct op_profile *profile, const struct op_selection *one)
{
	op_vec_each(origin, &profile->origins)
		op_vec_each(image, &profile->images)
			if (image->ident.kind != OP_IMAGE_RUNTIME &&
			    op_selection_includes_image(
				    one,
				    &(struct op_image_use){ .image = image, .origin = origin }))
				return true;
	return false;
}

/* Whether one value of a tag, taken alone, matches anything that was read. */
static bool matches_anything(const struct op_profile *profile, enum op_tag tag, char *value)
{
	bool is_image = tag == OP_TAG_IMAGE || tag == OP_TAG_LIB_IMAGE ||
			tag == OP_TAG_IMAGE_EXCLUDE || tag == OP_TAG_BARE;
	op_auto_free char *real = is_image || tag == OP_TAG_APP ? realpath(value, NULL) : NULL;
	const struct op_words words = { .v = (char *[]){ value, real }, .n = real ? 2 : 1 };
	struct op_selection by_context = { 0 }, by_image = { 0 };

	by_context.values[is_image ? OP_TAG_APP : tag] = words;
	by_image.values[OP_TAG_BARE] = words;
	/* A fleet may have pooled the contexts of many hosts under one. */
	if (profile->traits & OP_MANY_HOSTS && (tag == OP_TAG_HOST || tag == OP_TAG_LABEL))
		return matches_an_origin(profile, &by_context);
	return matches_a_context(profile, &by_context) ||
	       (tag == OP_TAG_TGID && matches_a_process(profile, &by_context)) ||
	       (is_image && matches_an_image(profile, &by_image));
}

static bool any_origin_has(const struct op_profile *profile, uint32_t flags)
{
	op_vec_each(origin, &profile->origins)
		if (origin->flags & flags)
			return true;
	return false;
}

/* The columns of a report can differ in only one way. */
static const char *see_images(const struct op_profile *profile)
{
	return any_origin_has(profile, OP_SEPARATE_THREAD | OP_SEPARATE_CPU) ?
		       "'opreport -f --merge=tgid,cpu' shows the events and images that have some" :
		       "a plain 'opreport -f' shows the events and images that have some";
}

/* Reports show a runtime's function with its source file, where others have their image. */
static const char *image_cure(const struct op_profile *profile, const char *value)
{
	op_vec_each(image, &profile->images) {
		if (image->ident.kind != OP_IMAGE_RUNTIME)
			continue;

		bool named = !strcmp(image->ident.path, value);

		op_vec_each(function, &image->functions)
			named |= !strcmp(op_basename(function->file), op_basename(value));
		if (named)
			return "samples are selected by their native code, so name the interpreter, or "
			       "select functions with -i or --focus";
	}
	return see_images(profile);
}

static const char *probe_cure(const struct op_profile *profile)
{
	op_vec_each(event, &profile->events)
		if (event->kind == OP_EVENT_PROBE)
			return "no probed function was called; the compiler may have inlined it";
	return "record with --probe=SPEC";
}

/* How to get samples of the event called @name, or of any if that is NULL. */
static const char *more_samples_cure(const struct op_profile *profile, const char *name)
{
	bool kernel_denied = any_origin_has(profile, OP_KERNEL_DENIED);

	if (!name)
		return profile->events.n ? op_few_samples_cure(profile->events.v, profile->events.n,
							       kernel_denied) :
					   "profile a longer run";
	op_vec_each(event, &profile->events)
		if (!strcmp(event->name, name))
			return event->kind == OP_EVENT_OFF_CPU ?
				       "no thread was seen to wait, so record for longer, or while the target does" :
				       op_few_samples_cure(event, 1, kernel_denied);
	return strcmp(name, "OFF_CPU") != 0 ? see_images(profile) :
					      "blocked time is recorded with --off-cpu";
}

static const char *label_cure(const struct op_profile *profile, enum op_label_kind label)
{
	static const char *const cures[OP_LABELS] = {
		[OP_LABEL_UNIT] = "give a unit as 'systemctl list-units' shows it",
		[OP_LABEL_CONTAINER] =
			"give the ID that 'docker ps' or 'crictl ps' shows, not the name",
		[OP_LABEL_POD] =
			("give the UID, from 'kubectl get pod NAME -o jsonpath={.metadata.uid}', or "
			 "for a static pod its annotation kubernetes.io/config.hash"),
	};
	char value[OP_LABEL_SIZE];

	op_table_each(const struct op_context, context, &profile->contexts)
		if (op_label_of(context->cgroup, label, value))
			return cures[label];
	return "no sampled cgroup has such a label, so record on the host, or select with cgroup:";
}

static const char *unmatched_cure(const struct op_profile *profile, enum op_tag tag,
				  const char *value)
{
	bool threads = false, cpus = false;

	op_table_each(const struct op_context, context, &profile->contexts) {
		threads |= context->tid != OP_NONE;
		cpus |= context->cpu != OP_NONE;
	}
	if (tag == OP_TAG_TGID && !threads && any_origin_has(profile, OP_HAS_PROCESSES))
		return "'opreport --processes' lists those that were kept, and --separate=thread (operf: -t) keeps all";
	switch (tag) {
	case OP_TAG_TGID:
	case OP_TAG_TID:
		return threads ? "'opreport -f --merge=cpu' has a column for each thread" :
				 "to select threads, record with --separate=thread (operf: -t)";
	case OP_TAG_CPU:
		return cpus ? "'opreport -f --merge=tgid' has a column for each CPU" :
			      "to select CPUs, record with --separate=cpu (operf: -c)";
	case OP_TAG_HOST:
	case OP_TAG_LABEL:
		return see_origins(profile, tag == OP_TAG_LABEL);
	case OP_TAG_COMM:
		return "give a thread's name as 'ps -L -o comm' shows it, which is 15 bytes at most";
	case OP_TAG_CGROUP:
		return "give a control group as /proc/PID/cgroup shows it";
	case OP_TAG_UNIT:
		return label_cure(profile, OP_LABEL_UNIT);
	case OP_TAG_CONTAINER:
		return label_cure(profile, OP_LABEL_CONTAINER);
	case OP_TAG_POD:
		return label_cure(profile, OP_LABEL_POD);
	case OP_TAG_EVENT:
		return more_samples_cure(profile, value);
	default:
		return image_cure(profile, value);
	}
}

/* Whether a value of @tag can be tried against the samples that were read. */
static bool is_selecting(enum op_tag tag)
{
	return tag >= OP_TAG_IMAGE && tag != OP_TAG_SINCE && tag != OP_TAG_UNTIL;
}

void op_query_warn_unmatched(struct op_result *result, const struct op_selection *spec)
{
	const struct op_profile *profile = &result->profile;

	for (enum op_tag tag = 0; tag < OP_TAGS && profile->samples.n; tag++) {
		op_vec_each(value, &spec->given[tag]) {
			if (!is_selecting(tag) || matches_anything(profile, tag, *value))
				continue;
			op_result_warn_no_match(
				result, op_error_new(ENODATA, unmatched_cure(profile, tag, *value),
						     "'%s%s' matches no sample", op_tag_prefix(tag),
						     *value));
		}
	}
}

static bool names_the_kernel(const struct op_profile *profile, const char *value)
{
	op_vec_each(image, &profile->images)
		if (image->ident.kind == OP_IMAGE_KERNEL && !strcmp(image->ident.path, value))
			return true;
	return false;
}

/* Guesses why the query selected none of the samples that were read, and returns the cure. */
static const char *selection_cure(const struct op_result *result, const struct op_selection *spec)
{
	const struct op_profile *profile = &result->profile;
	bool sampled = false;

	for (enum op_tag tag = 0; tag < OP_TAGS; tag++)
		op_vec_each(value, &spec->given[tag])
			if (is_selecting(tag) && tag != OP_TAG_IMAGE_EXCLUDE &&
			    !matches_anything(profile, tag, *value))
				return unmatched_cure(profile, tag, *value);
	if (result->query->probes)
		return probe_cure(profile);
	op_vec_each(value, &spec->given[OP_TAG_IMAGE])
		if (any_origin_has(profile, OP_SEPARATE_KERNEL) &&
		    names_the_kernel(profile, *value))
			return "the kernel's samples belong to the applications that it ran for, so "
			       "select them with lib-image:";
	op_table_each(const struct op_context, context, &profile->contexts)
		sampled |= op_event_is_sampled(&profile->events.v[context->event]);
	return sampled ? see_images(profile) :
			 "blocked time is shown by event:OFF_CPU, and probes by --probes";
}

/* The cure when nothing at all was read. */
static const char *recording_cure(const struct op_result *result, const struct op_selection *spec)
{
	if (!result->sessions.n)
		return "session-exclude: leaves no session, so name others with session:";
	if (result->times_selected || spec->values[OP_TAG_HOST].n || spec->values[OP_TAG_LABEL].n ||
	    (result->profile.traits & OP_MANY_HOSTS && !result->profile.origins.n))
		return see_origins(&result->profile, spec->values[OP_TAG_LABEL].n);
	if (result->query->probes)
		return probe_cure(&result->profile);
	if (result->profile.stats.n[OP_STAT_FILTERED])
		return "--image left out every sample, so record with other images, or with 'all'";
	return more_samples_cure(&result->profile, op_selection_value(spec, OP_TAG_EVENT));
}

struct op_error *op_query_no_samples(const struct op_result *result,
				     const struct op_selection *spec)
{
	const char *where = result->sessions.n == 1 ? result->sessions.v[0] : result->session_dir;
	uint64_t lost = op_stats_lost(&result->profile.stats);
	bool any = result->profile.samples.n;
	const char *cure = any ? selection_cure(result, spec) : recording_cure(result, spec);
	op_auto_free char *dump = NULL, *both = NULL;

	op_vec_each(session, &result->sessions)
		dump = dump ?: op_dump_cure(*session);
	if (dump && (any || result->times_selected))
		both = op_format("%s, but %s", cure, dump);
	cure = both ?: dump ?: cure;
	if (!any && lost)
		return op_error_new(ENODATA, "'opreport --stats' says why",
				    "no samples in %s: all %" PRIu64 " were lost", where, lost);
	if (!spec->text.size)
		return op_error_new(ENODATA, cure, "no samples in %s", where);
	return op_error_new(ENODATA, cure, "no samples in %s match '%s'", where, spec->text.data);
}
