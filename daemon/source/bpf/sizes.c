// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/bpf/sizes.h"

#include "daemon/source/rate.h"

enum {
	RING_MIN = 64 << 10,
	RING_MAX = 16 << 20,
	PROBES_RING = 2 << 20, /* a kilobyte of words for each hit that perf_event's ring holds */
	BARE_ENTRY = 8 * OP_SLOT_SIZE, /* without a stack; that leaves room to spare */
	SWITCHES_HZ = 1000,
	STACKS_IN_RING = 4, /* of the largest */
	USUAL_STACK = 256 << 10,
	LARGE_STACK = 1 << 20, /* rustc, as its makers build it, has one frame of 528 KB */
};

static uint32_t ring_of_at_least(uint64_t size)
{
	uint32_t ring = RING_MIN;

	while (ring < size && ring < INT32_MAX / 8)
		ring *= 2;
	return ring;
}

static uint32_t ring_for_rate(const struct op_bpf_constants *constants, double hz, uint32_t n_cpus)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	double bytes =
		op_buffer_need(hz) / (constants->chain_max ? 1 : OP_USUAL_ENTRY / BARE_ENTRY);
	uint64_t size = op_min((uint64_t)op_min(bytes, (double)RING_MAX), memory / 64 / n_cpus);

	return ring_of_at_least(op_max(size, (uint64_t)constants->stack_size * STACKS_IN_RING));
}

/* Returns 0 if the user has not chosen. */
static uint64_t chosen_bytes(const struct op_settings *settings)
{
	return (uint64_t)(settings->cpu_buffer_size ?: settings->buffer_size) * OP_SLOT_SIZE;
}

static void apply_size_settings(struct op_bpf_constants *constants,
				const struct op_source_config *config)
{
	const struct op_settings *settings = config->settings;
	uint64_t watershed = settings->buffer_watershed * OP_SLOT_SIZE;
	uint32_t *size = &constants->ring_size[OP_BPF_SAMPLES];

	if (chosen_bytes(settings))
		*size = ring_of_at_least(chosen_bytes(settings));
	/* OProfile's watershed is the room that is left when the reader is woken. */
	constants->watermark[OP_BPF_SAMPLES] =
		watershed && watershed < *size ? *size - (uint32_t)watershed : *size / 4;
	if (constants->stack_size <= *size / STACKS_IN_RING)
		return;
	constants->stack_size = *size / STACKS_IN_RING;
	op_warnf(config->notices, ERANGE, "raise --cpu-buffer-size, or leave it out",
		 "the buffers leave room for only %u bytes of each stack", constants->stack_size);
}

static uint32_t ring_for_switches(const struct op_bpf_constants *constants,
				  const struct op_settings *settings, uint32_t n_cpus)
{
	/* The map is made even if it is not used, and an old kernel refuses a large one. */
	if (!constants->off_cpu)
		return RING_MIN;
	if (chosen_bytes(settings))
		return constants->ring_size[OP_BPF_SAMPLES];
	return ring_for_rate(constants, SWITCHES_HZ, n_cpus) * (constants->chain_max ? 1 : 2);
}

void op_bpf_choose_sizes(struct op_bpf_constants *constants, const struct op_source_config *config,
			 uint32_t n_cpus)
{
	double hz = op_expected_total_rate(config->events, config->n_events);
	uint32_t *size = &constants->ring_size[OP_BPF_SAMPLES];

	if (constants->chain_max)
		constants->stack_size = config->settings->stack_size ?: USUAL_STACK;
	*size = ring_for_rate(constants, hz, n_cpus);
	if (!config->settings->stack_size && !chosen_bytes(config->settings)) {
		*size = (uint32_t)op_buffer_within_budget(*size, hz, n_cpus);
		constants->stack_size = op_min(constants->stack_size, *size / STACKS_IN_RING);
	}
	apply_size_settings(constants, config);
	constants->usual_stack = constants->stack_size;
	if (constants->chain_max && !config->settings->stack_size)
		constants->stack_size = op_min(*size / STACKS_IN_RING, (uint32_t)LARGE_STACK);
	constants->ring_size[OP_BPF_SWITCHES] =
		ring_for_switches(constants, config->settings, n_cpus);
	constants->watermark[OP_BPF_SWITCHES] = constants->ring_size[OP_BPF_SWITCHES] / 4;
	constants->ring_size[OP_BPF_PROBES] = constants->probe_words ? PROBES_RING : RING_MIN;
	constants->watermark[OP_BPF_PROBES] = constants->ring_size[OP_BPF_PROBES] / 4;
}

uint32_t op_bpf_ring_stride(const struct op_bpf_constants *constants, enum op_bpf_ring_kind kind)
{
	uint32_t stack_size =
		kind == OP_BPF_SAMPLES || (kind == OP_BPF_SWITCHES && constants->off_cpu) ?
			constants->stack_size :
			0;
	uint32_t slack =
		(OP_BPF_RING_SLACK(stack_size) + OP_SLOT_SIZE - 1) / OP_SLOT_SIZE * OP_SLOT_SIZE;

	return (uint32_t)sizeof(struct op_bpf_ring) + constants->ring_size[kind] + slack;
}

bool op_bpf_shrink_rings(struct op_bpf_constants *constants)
{
	const uint32_t *sizes = constants->ring_size;
	int kind =
		sizes[OP_BPF_SWITCHES] > sizes[OP_BPF_SAMPLES] ? OP_BPF_SWITCHES : OP_BPF_SAMPLES;

	if (sizes[kind] / 2 < op_max(constants->usual_stack * STACKS_IN_RING, (uint32_t)RING_MIN))
		return false;
	constants->ring_size[kind] /= 2;
	constants->watermark[kind] /= 2;
	constants->stack_size = op_min(constants->stack_size, sizes[kind] / STACKS_IN_RING);
	return true;
}

void op_bpf_warn_of_small_rings(const struct op_bpf_constants *constants,
				const struct op_source_config *config)
{
	uint32_t size = constants->ring_size[OP_BPF_SAMPLES];

	if (size < chosen_bytes(config->settings))
		op_warnf(config->notices, ERANGE, "lower --cpu-buffer-size or --buffer-size",
			 "each CPU's buffer can hold only %u entries", size / OP_SLOT_SIZE);
}
