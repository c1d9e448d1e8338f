// SPDX-License-Identifier: GPL-2.0-or-later
/* Recognises a build of PHP, and turns what its recipe puts out into frames. */
#include <errno.h>
#include <string.h>

#include "libop/base/cleanup.h"
#include "libop/elf/dynamic.h"
#include "libop/runtime/chain.h"
#include "libop/runtime/php/php.h"
#include "libop/runtime/readers.h"

#define VERSIONS "use PHP 8.1, 8.2, 8.4 or 8.5, or a later oprof"

enum {
	DATA_MAX = 16 << 20,
	API_MIN = 20000101,
	API_MAX = 20991231,
};

/* The start of a zend_module_entry. */
struct php_module {
	uint16_t size, padding;
	uint32_t api;
	uint8_t is_debug, is_thread_safe, more_padding[6];
};

static bool find_module_in(const struct op_elf *elf, const struct op_elf_segment *segment,
			   struct php_module *out)
{
	op_auto_free uint8_t *data = op_elf_load(elf, op_elf_segment_span(segment), DATA_MAX);

	for (uint64_t at = -segment->load.vaddr % sizeof(uint64_t);
	     data && at + sizeof(*out) <= segment->load.size; at += sizeof(uint64_t)) {
		memcpy(out, data + at, sizeof(*out));
		if (out->size == OP_PHP_MODULE_BYTES && !out->padding && out->api >= API_MIN &&
		    out->api <= API_MAX && out->is_debug <= 1 && out->is_thread_safe <= 1)
			return true;
	}
	return false;
}

/* No symbol has the version in every release, but each built-in extension states it. */
static bool find_module(const struct op_elf *elf, struct php_module *out)
{
	int tries = 4;

	op_vec_each(segment, &elf->segments)
		if (segment->type == PT_LOAD && segment->flags & PF_W && tries-- > 0 &&
		    find_module_in(elf, segment, out))
			return true;
	return false;
}

/* A program that embeds PHP may have its own copy of a variable, to which the library's GOT leads. */
static uint64_t slot_of(struct op_exports *file, uint64_t address)
{
	struct op_relocations it;
	Elf64_Sym symbol;

	for (op_relocations_init(&it, file->elf, NULL); op_relocations_next(&it);)
		if (it.symbol && !it.addend && op_symtab_get(&file->symbols, it.symbol, &symbol) &&
		    symbol.st_shndx != SHN_UNDEF && symbol.st_value == address)
			return it.place;
	return 0;
}

static op_must_check struct op_error *php_open(struct op_exports *file, void *data)
{
	struct op_php_layout *layout = data;
	const struct op_php_version *v = op_php_versions;
	struct php_module module;

	if (!find_module(file->elf, &module))
		return op_error_new(ENOTSUP, VERSIONS, "its version was not found");
	while (v->name && v->api != module.api)
		v++;
	if (!v->name)
		return op_error_new(ENOTSUP, VERSIONS, "its version, with the API %u, is not known",
				    module.api);
	layout->version = v;
	layout->is_thread_safe = module.is_thread_safe;
	layout->globals = op_exports_address(
		file, module.is_thread_safe ? "executor_globals_offset" : "executor_globals");
	if (!layout->globals || !op_native_function_at(file, op_exports_address(file, "execute_ex"),
						       &layout->execute_ex))
		return op_error_new(ENOTSUP, "use a stock build", "its executor was not found");
	layout->globals_slot = slot_of(file, layout->globals);
	op_php_find_jit_frame(file, layout);
	return module.is_thread_safe ? op_tls_find(file, "zend_is_executing", &layout->storage) :
				       NULL;
}

static bool php_attach(struct op_runtime *runtime)
{
	const struct op_php_layout *layout = runtime->layout;
	struct op_php_state *state = runtime->state;

	state->globals = runtime->bias + layout->globals;
	if (layout->globals_slot)
		state->globals =
			op_remote_u64(runtime->memory, runtime->bias + layout->globals_slot);
	if (!state->globals || !layout->is_thread_safe)
		return state->globals;
	state->globals = op_remote_u64(runtime->memory, state->globals);
	return state->globals && op_tls_resolve(runtime, &layout->storage, &state->storage);
}

/* If op_php_step() did not know a frame of the JIT's, that stands in the place of execute_ex(). */
static bool enters_vm(const struct op_runtime *runtime, const struct op_user_frame *frame)
{
	const struct op_php_layout *layout = runtime->layout;

	for (int i = 0; i < OP_PHP_CALLERS; i++)
		if (op_frame_is_in(runtime, frame, &layout->callers[i]))
			return true;
	return op_frame_is_in(runtime, frame, &layout->execute_ex);
}

/* Returns whether the innermost host is in the JIT's code. */
static bool find_hosts(const struct op_runtime *runtime, const struct op_runtime_sample *sample,
		       struct op_chain *chain)
{
	const struct op_php_layout *layout = runtime->layout;
	const struct op_user_frame *frames = sample->frames;

	for (uint32_t i = 0; i < sample->n_frames; i++) {
		if (i && op_frame_is_generated(&frames[i - 1]) && enters_vm(runtime, &frames[i]))
			op_chain_add_host(chain, i - 1);
		else if (op_frame_is_in(runtime, &frames[i], &layout->execute_ex))
			op_chain_add_host(chain, i);
	}
	return chain->n_hosts && op_frame_is_generated(&sample->frames[chain->hosts[0]]);
}

/* The generators that delegate to the last frame go between it and the end of its run. */
static void add_delegating(struct op_chain *chain, uint32_t first, struct op_chain_frame frame)
{
	if (chain->n_frames == OP_CHAIN_MAX)
		return;
	frame.is_entry = first == chain->n_frames && first && chain->frames[first - 1].is_entry;
	if (frame.is_entry)
		chain->frames[first - 1].is_entry = false;
	memmove(&chain->frames[first + 1], &chain->frames[first],
		(chain->n_frames++ - first) * sizeof(frame));
	chain->frames[first] = frame;
}

static void read_chain(struct op_runtime *runtime, const struct op_runtime_sample *sample,
		       struct op_chain *chain)
{
	const uint64_t *word = sample->words, *end = word + sample->n_words;
	struct op_chain_frame frame = { .function = op_runtime_unknown(OP_LANGUAGE_PHP) };
	uint32_t first_delegating = 0, n_own = 0;
	uint64_t head = OP_PHP_TOP;

	while (word < end && *word) {
		struct op_php_function function;

		head = *word++;
		if (!(head & OP_PHP_REPEATED)) {
			if ((size_t)(end - word) < sizeof(function) / sizeof(*word))
				break;
			memcpy(&function, word, sizeof(function));
			word += sizeof(function) / sizeof(*word);
			frame.is_hidden = !(head & OP_PHP_USER) && !function.name.address;
			frame.function = frame.is_hidden ? 0 : op_php_name(runtime, &function);
		}
		frame.line = op_runtime_line(head >> OP_PHP_FLAG_BITS);
		frame.is_entry = head & OP_PHP_TOP && head & OP_PHP_USER;
		if (head & OP_PHP_DELEGATING) {
			add_delegating(chain, first_delegating, frame);
			continue;
		}
		/* The first frame of a fiber has a function without a name. */
		if (frame.is_hidden && !n_own)
			n_own = chain->n_frames;
		op_chain_add_frame(chain, frame);
		first_delegating = chain->n_frames;
	}
	chain->n_resumers = n_own ? chain->n_frames - n_own : 0;
	/* A frame is linked into the chain in two stores, between which it seems the outermost. */
	chain->is_whole =
		word + 1 == end && !*word && (head & (OP_PHP_TOP | OP_PHP_GENERATOR)) == OP_PHP_TOP;
}

static void php_place(struct op_runtime *runtime, const struct op_runtime_sample *sample)
{
	struct op_chain chain;

	op_chain_init(&chain, OP_LANGUAGE_PHP);

	bool is_compiled = find_hosts(runtime, sample, &chain);

	if (sample->n_words)
		read_chain(runtime, sample, &chain);
	/* Compiled code records its opline only when it calls a function. */
	if (is_compiled && chain.n_frames)
		chain.frames[0].line = 0;
	op_chain_place(runtime, sample, &chain);
}

const struct op_runtime_reader op_php_reader = {
	.name = "PHP",
	.marker = "zend_execute",
	.layout_size = sizeof(struct op_php_layout),
	.state_size = sizeof(struct op_php_state),
	.pace_ms = 5,
	.open = php_open,
	.attach = php_attach,
	.recipe = op_php_recipe,
	.step = op_php_step,
	.place = php_place,
};
