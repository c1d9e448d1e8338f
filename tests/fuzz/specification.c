// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Fuzzes profile specifications, the shortening of C++ names, and the labels in a cgroup's path.
 * Each line of the input is a word.
 */
#include "libop/profile/labels.h"
#include "libop/query/selection.h"
#include "libop/query/shorten.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void match(const struct op_selection *spec)
{
	static const struct op_origin origin = { .host = "host",
						 .vmlinux = "/boot/k",
						 .session = "current",
						 .labels = "role=web\nversion=42\n" };
	static const struct op_context context = { .app = "/bin/app",
						   .started_as = "fifteen-letters",
						   .comm = "app",
						   .cgroup = "/a.service/lxc/b",
						   .probe = "",
						   .tid = OP_NONE };
	static const struct op_event event = { .name = "TIMER" };

	op_selection_wants_origin(spec, &origin);
	op_selection_wants_process(spec, &context, NULL);
	op_selection_wants_context(spec, &context, &event);
	for (enum op_image_kind kind = OP_IMAGE_FILE; kind <= OP_IMAGE_MODULE; kind++) {
		struct op_profile_image image = { .ident = { .kind = kind, .path = "/ext_4" },
						  .root = "/r" };

		op_selection_includes_image(
			spec, &(struct op_image_use){ .image = &image, .origin = &origin });
		op_selection_excludes_image(spec, &(struct op_image_use){ .image = &image,
									  .app = "/app",
									  .origin = &origin });
	}
	if (spec->until && spec->until <= spec->since)
		abort();
}

/* Whatever a path is labelled with must select it. */
static void find_labels(const char *cgroup)
{
	char value[OP_LABEL_SIZE];

	for (enum op_label_kind label = 0; label < OP_LABELS; label++)
		if (op_label_of(cgroup, label, value) && !op_label_matches(cgroup, label, value))
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_words_deinit) struct op_words words = { 0 };
	op_auto_selection struct op_selection spec = { 0 }, old = { 0 };
	op_auto_free char *text = strndup(size ? (const char *)data : "", size);
	bool compared;

	for (char *rest = text, *word; (word = strsep(&rest, "\n"));) {
		op_ignore_error(op_words_add(&words, word));
		find_labels(word);
		op_shorten_name(word);
	}
	if (!op_failed(
		    op_selection_parse(&words, 1767225600 * OP_NS_PER_S, &spec, &old, &compared))) {
		match(&spec);
		match(&old);
	}
	return 0;
}
