// SPDX-License-Identifier: GPL-2.0-or-later
/* buffers CPUS HZ: prints the bytes of buffers that each source would take on such a machine. */
#include <inttypes.h>

#include "daemon/source/bpf/sizes.h"
#include "daemon/source/module/device.h"
#include "daemon/source/perf/plan.h"
#include "libop/base/text.h"
#include "utils/common/cli.h"

static struct op_error *perf_bytes(const struct op_source_config *config, uint32_t n_cpus,
				   uint64_t *bytes)
{
	struct op_perf_plan plan;
	struct op_error *err = op_perf_plan_init(&plan, config, n_cpus);

	*bytes = n_cpus * (plan.ring_size[OP_PERF_SAMPLES] + plan.ring_size[OP_PERF_NOTES] +
			   2 * op_page_size());
	op_vec_deinit(&plan.streams);
	return err;
}

static struct op_error *print_all(const struct op_source_config *config, uint32_t n_cpus)
{
	struct op_driver_config sysctls = { 0 };
	uint64_t bytes;

	OP_TRY(perf_bytes(config, n_cpus, &bytes));
	printf("perf %" PRIu64 "\n", bytes);
#ifdef OP_HAVE_BPF
	struct op_bpf_constants constants = { .chain_max = OP_BPF_CHAIN_MAX };
	struct op_source_config inner = *config;

	inner.sampler = &(int){ -1 };
	OP_TRY(perf_bytes(&inner, n_cpus, &bytes));
	op_bpf_choose_sizes(&constants, config, n_cpus);
	printf("bpf %" PRIu64 "\n",
	       bytes + (uint64_t)n_cpus * op_bpf_ring_stride(&constants, OP_BPF_SAMPLES));
#endif
	OP_TRY(op_driver_config_set(&sysctls, OP_ALL_SETTINGS, config->settings, config->events, 1,
				    NULL));
	bytes = op_module_sample_slots(config, &sysctls, n_cpus) ?:
			sysctls.settings[OP_SETTING_BUFSIZE];
	printf("module %" PRIu64 "\n", bytes * OP_SLOT_SIZE * n_cpus);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct op_settings settings;
	uint64_t n_cpus, hz;

	if (argc != 3 || !op_parse_u64(argv[1], 10, &n_cpus) || !op_parse_u64(argv[2], 10, &hz) ||
	    !n_cpus || !hz)
		return 2;
	op_settings_init(&settings);

	struct op_event timer = { .kind = OP_EVENT_TIMER, .period = OP_NS_PER_S / hz };
	struct op_source_config config = {
		.settings = &settings, .events = &timer, .n_events = 1, .depth = settings.depth
	};

	return op_cli_status(print_all(&config, (uint32_t)n_cpus));
}
