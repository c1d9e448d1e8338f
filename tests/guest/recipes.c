// SPDX-License-Identifier: GPL-2.0-or-later
/* Usage: recipes bpf|module [PATTERN]. Gives a source recipes for this process, with no daemon. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/source/choice.h"
#include "daemon/source/merge.h"
#include "libop/base/clock.h"
#include "libop/settings/events.h"
#include "module/recipe.h"
#include "tests/unit/made_recipe.h"

#define FRAMES 50
#define PAGE op_page_size()

static enum op_source_choice choice;
static struct op_settings settings;
static struct op_source *source;
static struct made_frame frames[FRAMES];
static uint64_t last_tag;

/* What the records of one process are to have, and what they had. */
static struct watch {
	uint32_t tgid;
	uint64_t since;
	uint64_t words[OP_RECIPE_WORDS_MAX];
	uint32_t n_words;
	bool ends_in_regs; /* the last words are those of start_regs[], from the record itself */
	uint32_t whole[OP_RECORD_SWITCH_IN], cut, wrong, lost;
} watch;

static const struct {
	uint8_t in_recipe, in_record;
} start_regs[] = { { OP_R_SP, OP_REG_SP },
		   { OP_R_FP, OP_REG_FP },
		   { OP_R_KEPT, OP_REG_KEPT },
		   { OP_R_KEPT + 1, OP_REG_KEPT + 1 } };

static void must(struct op_error *err)
{
	if (err)
		fail_msg("%s", err->message);
}

static void take(void *data, const struct op_record *record)
{
	const struct op_sample_record *sample = &record->sample;

	if (record->type == OP_RECORD_LOST && record->lost.stat == OP_STAT_LOST_OVERFLOW)
		watch.lost += record->lost.count;
	if ((record->type != OP_RECORD_SAMPLE && record->type != OP_RECORD_SWITCH_OUT) ||
	    record->tgid != watch.tgid || record->time < watch.since || !sample->regs.word_size)
		return;
	for (size_t i = 0; watch.ends_in_regs && i < OP_ARRAY_SIZE(start_regs); i++)
		watch.words[watch.n_words - OP_ARRAY_SIZE(start_regs) + i] =
			sample->regs.r[start_regs[i].in_record];
	if (sample->n_words > watch.n_words || !sample->stack.size[0] ||
	    (sample->n_words && memcmp(sample->words, watch.words, sample->n_words * 8)))
		watch.wrong++;
	else if (sample->n_words < watch.n_words)
		watch.cut++;
	else
		watch.whole[record->type]++;
}

static void collect(void)
{
	struct op_merger merger = { 0 };
	uint64_t horizon = op_clock_ns(CLOCK_MONOTONIC);

	must(op_merge_pass(&merger, source, &horizon, take, NULL));
	op_merge_deinit(&merger);
}

static void spin(uint64_t ms)
{
	uint64_t end = op_clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * OP_NS_PER_MS;

	while (op_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		;
}

/* Runs until there are @n samples of the watched process. Each must be right as far as it goes. */
static void collect_samples(uint32_t n)
{
	while (watch.whole[OP_RECORD_SAMPLE] + watch.cut + watch.wrong < n) {
		spin(1);
		collect();
	}
	assert_int_equal(watch.wrong, 0);
}

static void start(uint32_t frequency, bool off_cpu)
{
	static struct op_event events[OP_EVENTS_MAX];
	static const struct op_notices silent;
	struct op_source_config config = { .settings = &settings, .events = events };
	struct op_error *passed_over = NULL;

	op_settings_init(&settings);
	settings.source = choice;
	settings.frequency = frequency;
	/* Only in this way does a source take its own process as the target. */
	settings.transient = settings.on_exec = true;
	config.depth = settings.depth;
	must(op_vec_push(&settings.pids, (uint32_t)getpid()));
	must(op_events_resolve(&settings, events, &config.n_events, &silent));
	if (off_cpu)
		events[config.n_events++] = (struct op_event){ .kind = OP_EVENT_OFF_CPU };
	must(op_source_open(&config, &source, &passed_over));
	assert_int_equal(system(":"), 0);
}

static int stop(void **state)
{
	if (source)
		source->ops->destroy(source);
	source = NULL;
	op_settings_deinit(&settings);
	return 0;
}

static void restart_watch(uint32_t tgid)
{
	watch.tgid = tgid;
	watch.since = op_clock_ns(CLOCK_MONOTONIC);
	watch.cut = watch.wrong = watch.lost = 0;
	memset(watch.whole, 0, sizeof(watch.whole));
}

/* The caller adds the words that are to follow the tag. */
static void give(const struct op_recipe *recipe)
{
	must(source->ops->set_recipe(source, getpid(), recipe));
	restart_watch(getpid());
	watch.words[0] = recipe ? recipe->tag : 0;
	watch.n_words = recipe != NULL;
	watch.ends_in_regs = false;
}

static void give_chain(const void *first)
{
	const struct op_recipe recipe = chain_recipe(++last_tag, first);

	give(&recipe);
}

/* The frames end in @last_caller. */
static void give_frames(const void *last_caller)
{
	for (int i = 0; i < FRAMES; i++)
		frames[i] = (struct made_frame){ i + 1 < FRAMES ? &frames[i + 1] : last_caller,
						 1000 + i };
	give_chain(frames);
	for (int i = 0; i < (last_caller == frames ? OP_RECIPE_WORDS_MAX - 1 : FRAMES); i++)
		watch.words[watch.n_words++] = frames[i % FRAMES].value;
}

static void samples_and_switches_have_the_words_while_there_is_a_recipe(void **state)
{
	start(997, true);
	give(NULL);
	collect_samples(5);
	give_frames(NULL);
	collect_samples(20);
	while (!watch.whole[OP_RECORD_SWITCH_OUT] && !watch.cut && !watch.wrong) {
		usleep(1000);
		collect();
	}
	assert_int_equal(watch.cut + watch.wrong, 0);
	give(NULL);
	collect_samples(5);
}

static bool is_woken(int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = source->fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

static void words_wake_the_daemon_once_if_it_asks(void **state)
{
	start(97, false);
	collect();
	source->ops->wake_for(source, OP_WAKE_RECIPE);
	spin(50);
	assert_false(is_woken(0));
	give_frames(NULL);
	for (int i = 0; i < 10 && !is_woken(0); i++)
		spin(20);
	assert_true(is_woken(1000));
	collect();
	spin(50);
	assert_false(is_woken(0));
}

static void a_recipe_starts_with_the_registers_of_the_thread(void **state)
{
	struct op_recipe recipe = { .steps = { STEP(PUT, .a = OP_R_THREAD) } };

	for (size_t i = 0; i < OP_ARRAY_SIZE(start_regs); i++)
		recipe.steps[1 + i] =
			(struct op_recipe_step)STEP(PUT, .a = start_regs[i].in_recipe);
	start(997, false);
	give(&recipe);
	watch.words[watch.n_words++] = (uintptr_t)__builtin_thread_pointer();
	watch.n_words += OP_ARRAY_SIZE(start_regs);
	watch.ends_in_regs = true;
	collect_samples(5);
	assert_int_equal(watch.cut, 0);
}

static void a_child_has_the_recipe_until_its_exec(void **state)
{
	int go[2], execed[2];
	char byte;

	start(997, false);
	give_frames(NULL);
	assert_int_equal(pipe(go) | pipe2(execed, O_CLOEXEC | O_NONBLOCK), 0);

	pid_t child = fork();

	if (!child) {
		alarm(100);
		while (!poll(&(struct pollfd){ .fd = go[0], .events = POLLIN }, 1, 0))
			;
		execlp("sh", "sh", "-c", "while :; do :; done", NULL);
		_exit(1);
	}
	close(execed[1]);
	watch.tgid = child;
	collect_samples(10);
	assert_int_equal(watch.cut, 0);
	assert_int_equal(write(go[1], "", 1), 1);
	while (read(execed[0], &byte, 1))
		usleep(1000);
	restart_watch(child);
	watch.n_words = 0;
	collect_samples(10);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static void *map_pages(size_t n, int protection)
{
	void *pages = mmap(NULL, n * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(pages, MAP_FAILED);
	return pages;
}

static void expect_fault_at(const void *address)
{
	give_frames(address);
	watch.words[watch.n_words++] = MADE_FAULT;
	collect_samples(5);
	assert_int_equal(watch.cut, 0);
}

static void memory_that_cannot_be_read_is_a_fault(void **state)
{
	char *untouched = map_pages(1, PROT_READ | PROT_WRITE);
	unsigned char resident;

	start(997, false);
	expect_fault_at((void *)PAGE);
	expect_fault_at((char *)frames + 1);
	expect_fault_at(map_pages(1, PROT_NONE));
	expect_fault_at((void *)0x8000000000000000); /* not canonical */
	expect_fault_at((void *)0xfffffe0000000000); /* the kernel's, and always mapped */
	expect_fault_at(untouched);
	assert_int_equal(mincore(untouched, PAGE, &resident), 0);
	assert_false(resident & 1);
}

static void memory_that_never_answers_is_not_waited_for(void **state)
{
	int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);
	void *page = map_pages(1, PROT_READ | PROT_WRITE);
	struct uffdio_register range = {
		.range = { (uintptr_t)page, PAGE },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	struct uffd_msg message;

	assert_int_equal(ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }), 0);
	assert_int_equal(ioctl(fd, UFFDIO_REGISTER, &range), 0);
	start(997, true);
	expect_fault_at(page);
	assert_int_equal(read(fd, &message, sizeof(message)), -1);
	close(fd);
}

static void garbage_recipes_do_what_the_model_does(void **state)
{
	/* It lies far from all else, so what a recipe can read is the model's memory. */
	struct made_memory memory = { .address = 0x123400000000, .size = 4 * OP_STACK_PAGE };
	uint32_t whole = 0;

	memory.words = mmap((void *)memory.address, memory.size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	assert_ptr_equal(memory.words, memory.address);
	srand48(1);
	scramble_memory(&memory);
	start(997, false);
	for (int i = 0; i < 100; i++) {
		const struct op_recipe recipe = random_recipe(++last_tag, &memory);

		give(&recipe);
		watch.n_words = model_follow(&recipe, &memory, watch.words);
		restart_watch(getpid());
		collect_samples(2);
		whole += !watch.cut;
	}
	assert_in_range(whole, 50, 100);
	munmap(memory.words, memory.size);
}

/* If runs kept their fuel, each would outlast the period, and this process would never get on. */
static void endless_recipes_leave_the_cpu_to_the_process(void **state)
{
	const struct op_recipe faults = {
		.steps = { STEP(LOAD64, .a = OP_R_FP, .k = OP_STACK_PAGE),
			   STEP(IF_EQUAL, .to = 0) },
	};

	start(4999, false);
	give_frames(frames);
	collect_samples(500);
	give(&faults);
	collect_samples(500);
	give_frames(NULL);
	collect_samples(500);
	assert_in_range(watch.whole[OP_RECORD_SAMPLE], 1, UINT32_MAX);
}

static void words_give_way_in_a_buffer_that_fills_up(void **state)
{
	start(251, false);
	give_frames(frames);
	while (!watch.lost) {
		static uint64_t ms = 500;

		restart_watch(getpid());
		spin(ms *= 2);
		collect();
	}
	/* The last quarter of a buffer holds many more records than it would with all their words. */
	assert_int_equal(watch.wrong, 0);
	assert_in_range(watch.cut, 20, UINT32_MAX);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
#define TEST(name) cmocka_unit_test_teardown(name, stop)
		TEST(samples_and_switches_have_the_words_while_there_is_a_recipe),
		TEST(words_wake_the_daemon_once_if_it_asks),
		TEST(a_recipe_starts_with_the_registers_of_the_thread),
		TEST(a_child_has_the_recipe_until_its_exec),
		TEST(memory_that_cannot_be_read_is_a_fault),
		TEST(memory_that_never_answers_is_not_waited_for),
		TEST(garbage_recipes_do_what_the_model_does),
		TEST(endless_recipes_leave_the_cpu_to_the_process),
		TEST(words_give_way_in_a_buffer_that_fills_up),
	};

	if (argc < 2)
		return 2;
	choice = strcmp(argv[1], "bpf") ? OP_SOURCE_MODULE : OP_SOURCE_BPF;
	if (argc > 2)
		cmocka_set_test_filter(argv[2]);
	alarm(300);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
