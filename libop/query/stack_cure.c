// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/stack_cure.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "libop/arch/elf.h"
#include "libop/base/text.h"
#include "libop/elf/demangle.h"
#include "libop/query/plain_name.h"
#include "libop/query/problem.h"
#include "libop/query/rows.h"
#include "libop/query/runtime.h"
#include "libop/query/steps.h"
#include "libop/settings/settings.h"

#define USE_DRIVER "record as root with --source=module"
#define FEWER_MAPPINGS                                                                          \
	"the daemon dropped mappings to bound its memory, so profile fewer processes at once, " \
	"or have them map their code in fewer pieces"
#define SHARE_NAMESPACE                                                                       \
	"those tasks are outside the daemon's pid namespace, so record on the host, or in a " \
	"container that shares the host's (docker run --pid=host; hostPID in Kubernetes)"
#define NOT_COPIED                                                                               \
	"those threads were already blocked, and their stacks were not read in time or at all, " \
	"so record for longer, as root"
#define NO_REGISTER                                                                           \
	"those threads were already blocked, and /proc shows too few of their registers, so " \
	"record as root, on Linux 5.15 or later with BTF"

/* The functions at which a thread goes from one stack to another. */
#define OCAML_SWITCHES "caml_@(start_program|c_call*|call_gc|call_realloc_stack|runstack)"
#define SIGNAL_RETURNS "@(__restore?(_rt)|__kernel_?(rt_)sigreturn)"

enum {
	MANY_TRUNCATED = 5, /* percent */
	KERNEL_CHAIN_MAX = 127, /* the most frames that we ask perf_event to follow */
	/* A stack of fewer frames rarely outgrows its copy, unless a pointer led astray. */
	FEW_FRAMES = 64,
};

/* The place where most of the stacks end, with the facts of its commonest stack. */
struct ending {
	uint32_t image, origin; /* the key */
	uint64_t samples, commonest;
	const struct op_context *context;
	uint32_t site, callee; /* the outermost known frame, and the one inside it */
	uint32_t depth;
};

enum op_stack_end op_common_truncation(const struct op_result *result)
{
	const struct op_health *health = &result->health;
	enum op_stack_end worst = OP_END_DEPTH;

	for (enum op_stack_end end = worst; end < OP_END_COUNT; end++)
		if (health->by_end[end] > health->by_end[worst])
			worst = end;
	return op_percent(health->truncated, health->samples) > MANY_TRUNCATED ? worst : 0;
}

bool op_stack_cure_needs_stacks(enum op_stack_end end)
{
	return end >= OP_END_COPY && end <= OP_END_KERNEL;
}

static void find_outermost(const struct op_profile *profile, const struct op_sample *sample,
			   struct ending *at)
{
	at->site = at->callee = sample->site;
	at->depth = 1;
	for (uint32_t i = sample->caller; i != OP_NONE; i = op_node_at(profile, i)->parent) {
		uint32_t caller = op_node_at(profile, i)->site;
		enum op_image_kind kind =
			profile->images.v[op_site_at(profile, caller)->image].ident.kind;

		if (kind == OP_IMAGE_RUNTIME)
			continue;
		if (kind != OP_IMAGE_UNKNOWN) {
			at->callee = at->site;
			at->site = caller;
		}
		at->depth++;
	}
}

/* The mangled name of the function at a site, or NULL. */
static const char *name_at(const struct op_profile *profile, uint32_t index)
{
	const struct op_site *site = op_site_at(profile, index);
	const struct op_function *function =
		op_profile_function(&profile->images.v[site->image], site->offset);

	return function ? function->name : NULL;
}

static op_must_check struct op_error *find_ending(const struct op_result *result,
						  enum op_stack_end end, struct ending *out)
{
	op_cleanup(op_table_deinit) struct op_table endings =
		OP_TABLE_INIT(struct ending, offsetof(struct ending, samples));
	const struct op_profile *profile = &result->profile;

	op_vec_each(entry, &result->entries) {
		const struct op_sample *sample = op_sample_at(profile, entry->sample);
		struct ending here = { .context = op_context_at(profile, entry->context) };

		if (here.context->end != end)
			continue;
		find_outermost(profile, sample, &here);
		here.image = op_site_at(profile, here.site)->image;
		here.origin = here.context->origin;
		here.commonest = sample->count;

		struct ending *known = op_table_put(&endings, &here, NULL);

		OP_TRY_ALLOC(known);
		here.samples = known->samples + sample->count;
		if (here.commonest > known->commonest || !known->context)
			*known = here;
		known->samples = here.samples;
		if (known->samples >= out->samples)
			*out = *known;
	}
	return NULL;
}

static void put_place(struct op_buffer *to, const struct op_profile *profile,
		      const struct ending *at)
{
	const struct op_profile_image *image = &profile->images.v[at->image];

	if (image->ident.kind == OP_IMAGE_JIT) {
		op_put_format(
			to, "most end in code that %s generated: ", op_basename(at->context->app));
		return;
	}

	const char *name = name_at(profile, at->site);
	op_auto_free char *demangled = name ? op_demangle(name) : NULL;
	op_auto_buffer struct op_buffer plain = { 0 };

	op_plain_name(&plain, demangled ?: name ?: "", false);
	op_put_format(to, "most end in %s", op_basename(image->ident.path));
	if (name)
		op_put_format(to, ", as at %.80s", op_buffer_text(&plain));
	op_put_text(to, ": ");
}

static bool uses_driver(const struct op_origin *origin)
{
	return !strcmp(origin->source, "module");
}

static const char *depth_cure(const struct op_origin *origin)
{
	if (origin->depth >= OP_DEPTH_MAX)
		return "they are deeper than any --callgraph, so only their inner frames are known";
	return "record with a larger --callgraph=DEPTH, up to 8192";
}

/* The cure for a stack that is larger than its copy. Older sessions do not have that size. */
static const char *copy_cure(const struct op_profile *profile, const struct ending *at)
{
	const struct op_origin *origin = &profile->origins.v[at->origin];
	/* The BPF source leaves probes to perf_event. */
	bool is_probe = profile->events.v[at->context->event].kind == OP_EVENT_PROBE;
	bool copies_all = uses_driver(origin) || (!is_probe && !strcmp(origin->source, "bpf"));

	if (!strcmp(origin->source, OP_SOURCE_PERF_DATA))
		return "they outgrow their copy, so record with 'perf record --call-graph "
		       "dwarf,65528', or with operf";
	if (copies_all && origin->stack_size >= OP_MODULE_STACK_SIZE)
		return "no source copies more of a stack, and none follows a signal stack to the "
		       "thread's own";
	if (copies_all)
		return "they outgrow their copy, so record with a larger --stack-size, up to 2M";
	if (origin->stack_size && origin->stack_size < OP_PERF_STACK_COPIED)
		return "they outgrow their copy, so record with --stack-size=64K, in buffers of "
		       "the default size (without root, raise 'ulimit -l' too)";
	if (is_probe)
		return "a probe copies 16K of a stack unless --stack-size says more, up to 64K; "
		       "beyond that, " USE_DRIVER;
	return "perf_event copies at most 64K of a stack, and stops at an untouched page, so "
	       "record as root with --source=bpf, which copies up to 2M";
}

/* Go always has unwind rules, and on 64-bit machines frame pointers too. */
static const char *go_cure(const struct op_profile *profile, const struct ending *at,
			   enum op_stack_end end)
{
	const struct op_origin *origin = &profile->origins.v[at->origin];
	bool is_32_bit = profile->images.v[at->image].ident.word_size == 4;

	if (end != OP_END_COPY)
		return "this Go code is assembly, or has a table that this release cannot follow, "
		       "and no option helps";
	if (origin->flags & OP_NO_GO_STACKS && !is_32_bit)
		return "record without --no-go-stacks";
	if (at->depth >= FEW_FRAMES ||
	    (origin->stack_size && origin->stack_size < OP_PERF_STACK_COPIED))
		return copy_cure(profile, at);
	return is_32_bit ? "32-bit Go cannot be followed from its system stack to a goroutine's, "
			   "so build it for 64 bits" :
			   "Go was changing stacks there, and no option helps";
}

static const char *generated_cure(const struct op_profile *profile, const struct ending *at,
				  enum op_stack_end end)
{
	const struct op_origin *origin = &profile->origins.v[at->origin];
	enum op_jit_maker runtime = op_runtime_of_jit(profile, at->image);
	bool has_flag = strstr(origin->command, "+PreserveFramePointer");

	if (end == OP_END_COPY &&
	    (at->depth >= FEW_FRAMES || has_flag || runtime == OP_RUNTIME_NODE ||
	     (origin->stack_size && origin->stack_size < OP_PERF_STACK_COPIED)))
		return copy_cure(profile, at);
	switch (runtime) {
	case OP_RUNTIME_JVM:
		if (op_runtime_was_read(profile, runtime))
			return end == OP_END_COPY ?
				       copy_cure(profile, at) :
				       "the JVM was between two frames there, and no option helps";
		return has_flag ? "the JVM's stubs keep no frame even so, and no option helps" :
				  "record without --no-runtimes, on Java 17, 21 or 25; or run java "
				  "with -XX:+PreserveFramePointer";
	case OP_RUNTIME_PYTHON:
		if (op_runtime_was_read(profile, runtime))
			return "if these are Python's trampolines, run it without -X perf, since its "
			       "functions are named without them";
		return "if these are Python's trampolines, run it without -X perf, or with "
		       "-X perf_jit (3.13 or later), which writes their unwind records";
	case OP_RUNTIME_NODE:
		return "V8 was entering or leaving a frame there, and no option helps";
	default:
		return "have its compiler keep frame pointers, or write a jitdump with unwind records";
	}
}

/* A stripped C library has no name for the code to which a handler returns, so read that too. */
static bool is_signal_return(const struct op_result *result, uint32_t site)
{
	struct op_result_image *image = op_result_site_image(result, site);
	const struct op_elf_arch *arch = op_elf_arch_of(image->ident->machine);
	uint64_t offset = op_site_at(&result->profile, site)->offset;
	struct op_binary *binary;
	uint8_t around[24];

	if (!fnmatch(SIGNAL_RETURNS, name_at(&result->profile, site) ?: "", FNM_EXTMATCH))
		return true;
	if (image->ident->kind != OP_IMAGE_FILE || !arch || offset < 8 ||
	    op_failed(op_result_binary(result, image, &binary)) ||
	    op_failed(op_binary_read(binary, offset - 8, around, sizeof(around))))
		return false;
	for (const struct op_code_bytes *code = arch->signal_returns; code && code->size; code++)
		if (memmem(around, sizeof(around), code->bytes, code->size))
			return true;
	return false;
}

static const char *native_cure(const struct op_result *result, const struct ending *at,
			       enum op_stack_end end)
{
	const struct op_profile *profile = &result->profile;

	if (end == OP_END_COPY &&
	    !fnmatch(OCAML_SWITCHES, name_at(profile, at->site) ?: "", FNM_EXTMATCH))
		return "OCaml 5 keeps its own code and C on separate stacks, and no option helps";
	if (end == OP_END_COPY && is_signal_return(result, at->callee))
		return "a signal's handler ran on a stack of its own, and no option helps";
	if (end == OP_END_COPY)
		return copy_cure(profile, at);
	if (end == OP_END_NO_RULE)
		return "it has no unwind rule there, so build it with -fasynchronous-unwind-tables, "
		       "and give its assembly CFI directives";
	return "its unwind rule leads to no caller, so correct its CFI directives; if a fiber "
	       "starts there, no frame is missing, and '.cfi_undefined' of the return address's "
	       "register says so";
}

static const char *kernel_cure(const struct op_origin *origin, const struct ending *at)
{
	if (!uses_driver(origin) && at->depth >= KERNEL_CHAIN_MAX - 1)
		return "perf_event follows only 127 frames of the kernel's, so " USE_DRIVER;
	return "the kernel's own unwinder stopped there, and no option helps, unless the sysctl "
	       "kernel.perf_event_max_stack is below 127";
}

const char *op_unknown_code_cure(const struct op_result *result)
{
	const uint64_t *by_end = result->health.by_end;

	if (by_end[OP_END_OUTSIDE] > by_end[OP_END_UNTRUSTED] + by_end[OP_END_EVICTED])
		return SHARE_NAMESPACE;
	if (result->profile.stats.n[OP_STAT_NOTES_LOST])
		return OP_NOTES_CURE;
	if (by_end[OP_END_EVICTED])
		return FEWER_MAPPINGS;
	return "the code there is in no mapping that was seen, and no option helps";
}

static const char *cure_at(const struct op_result *result, const struct ending *at,
			   enum op_stack_end end)
{
	const struct op_profile *profile = &result->profile;
	const struct op_profile_image *image = &profile->images.v[at->image];

	if (end == OP_END_KERNEL)
		return kernel_cure(&profile->origins.v[at->origin], at);
	if (end == OP_END_NO_FILE)
		return op_unusable_file_cure(&image->ident);
	if (image->ident.kind == OP_IMAGE_JIT)
		return generated_cure(profile, at, end);
	if (op_is_go_image(image))
		return go_cure(profile, at, end);
	if (image->ident.kind == OP_IMAGE_FILE || end == OP_END_COPY)
		return native_cure(result, at, end);
	return op_unknown_code_cure(result);
}

static op_must_check struct op_error *put_cure(struct op_buffer *to, const struct op_result *result,
					       enum op_stack_end end)
{
	static const char *const anywhere[OP_END_COUNT] = {
		[OP_END_DAMAGED] = "restore the damaged files from a copy if you have one",
		[OP_END_OTHER] = "report with the release that recorded it",
		[OP_END_REWRITTEN] = "an exception or a jump was under way, which needs no cure",
		[OP_END_UNTRUSTED] = OP_NOTES_CURE,
		[OP_END_EVICTED] = (FEWER_MAPPINGS),
		[OP_END_OUTSIDE] = (SHARE_NAMESPACE),
		[OP_END_NOT_COPIED] = (NOT_COPIED),
		[OP_END_NO_REGISTER] = (NO_REGISTER),
		[OP_END_INSTRUCTION_SET] =
			"32-bit Arm code is not unwound, so build it for 64 bits",
		[OP_END_FRAME_POINTERS] =
			("perf followed frame pointers, which most libraries lack, so callers may be "
			 "missing anywhere in them; record with operf, or with 'perf record "
			 "--call-graph dwarf'"),
	};
	const struct op_profile *profile = result ? &result->profile : NULL;
	struct ending at = { 0 };

	if (result)
		OP_TRY(find_ending(result, end, &at));
	if (at.context && end == OP_END_DEPTH) {
		op_put_text(to, depth_cure(&profile->origins.v[at.origin]));
	} else if (at.context && op_stack_cure_needs_stacks(end)) {
		put_place(to, profile, &at);
		op_put_text(to, cure_at(result, &at, end));
	} else {
		op_put_text(to,
			    anywhere[end] ?:
				    "'opreport --tree' shows where they end, and names the cure");
	}
	return op_buffer_error(to);
}

struct op_error *op_warn_truncated(struct op_result *result, enum op_stack_end end,
				   const struct op_result *examples)
{
	const struct op_health *health = &result->health;
	op_auto_buffer struct op_buffer cure = { 0 };

	OP_TRY(put_cure(&cure, examples, end));
	op_result_warn(result,
		       op_error_new(ENODATA, op_buffer_text(&cure),
				    "%.1f%% of the stacks are truncated (truncated_%s %" PRIu64 ")",
				    op_percent(health->truncated, health->samples),
				    op_stack_end_name(end), health->by_end[end]));
	return NULL;
}
