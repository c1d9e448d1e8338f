// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/serve/request.h"

#include "libop/base/text.h"

bool op_page_request_path(struct op_page_request *request, const char *path)
{
	static const char *const paths[] = { "overview", "profile", "code" };

	for (size_t i = 0; i < OP_ARRAY_SIZE(paths); i++) {
		if (!strcmp(path, paths[i])) {
			request->question = (enum op_question)i;
			return true;
		}
	}
	return false;
}

static bool set_measure(struct op_page_request *request, const char *name)
{
	for (enum op_measure measure = 0; measure < OP_MEASURES; measure++) {
		if (!strcmp(name, op_measure_name(measure))) {
			request->measure = measure;
			return true;
		}
	}
	return false;
}

static bool set_number(struct op_page_request *request, const char *key, uint64_t number)
{
	struct op_narrowing *narrowing = &request->narrowing;
	const struct {
		const char *key;
		uint64_t *to, scale, plus;
	} numbers[] = {
		{ "since", &narrowing->span.start, OP_NS_PER_MS, 0 },
		{ "until", &narrowing->span.end, OP_NS_PER_MS, 0 },
		{ "old_since", &narrowing->old_span.start, OP_NS_PER_MS, 0 },
		{ "old_until", &narrowing->old_span.end, OP_NS_PER_MS, 0 },
		{ "tid", &narrowing->tid_plus_1, 1, 1 },
		{ "function", &request->function, 1, 0 },
	};
	const struct {
		const char *key;
		bool *to;
	} switches[] = {
		{ "times", &request->times },
		{ "threads", &request->threads },
		{ "live", &request->live },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(numbers); i++) {
		if (!strcmp(key, numbers[i].key) && number < INT64_MAX / numbers[i].scale) {
			*numbers[i].to = number * numbers[i].scale + numbers[i].plus;
			return true;
		}
	}
	for (size_t i = 0; i < OP_ARRAY_SIZE(switches); i++) {
		if (!strcmp(key, switches[i].key) && number <= 1) {
			*switches[i].to = number;
			return true;
		}
	}
	return false;
}

static bool set(struct op_page_request *request, const char *key, const char *value)
{
	uint64_t number;

	for (enum op_facet facet = 0; facet < OP_FACETS; facet++) {
		if (!strcmp(key, op_facet_name(facet))) {
			request->narrowing.facets[facet] = value;
			return true;
		}
	}
	if (!strcmp(key, "measure"))
		return set_measure(request, value);
	return op_parse_u64(value, 10, &number) && set_number(request, key, number);
}

struct op_error *op_page_request_set(struct op_page_request *request, const char *key,
				     const char *value)
{
	if (value && strlen(value) <= OP_REQUEST_VALUE_MAX && set(request, key, value))
		return NULL;
	return op_error_new(EINVAL, "reload the page", "the server does not take '%.40s=%.40s'",
			    key, value ?: "");
}
