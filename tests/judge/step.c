// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * step STEPS COMMAND...
 *
 * Runs a command and its descendants one instruction at a time, for at most STEPS in all. It notes
 * each call and return as it happens, so it knows the true stack without unwinding, and compares
 * the unwinder's at every instruction. Prints the stacks that differ, then the counts.
 */
#include <elf.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "libop/base/map.h"
#include "tests/judge/target.h"

/* What one step did. */
struct move {
	bool is_call, has_jumped;
	bool may_return; /* if it is a jump, it may end a call without raising the stack pointer */
	uint64_t returns_to, sp_after_return; /* if it has entered a function */
};

#ifdef __x86_64__
#include "tests/judge/arch/x86.h"
#else
#include "tests/judge/arch/arm64.h"
#endif

enum {
	STACK_MAX = 128 << 10
};

struct call {
	uint64_t returns_to, sp; /* the IP and the SP after its return */
	bool is_signal;
};

struct task {
	pid_t tid;
	bool is_started, is_waiting, was_signalled;
	struct op_regs regs;
	struct call calls[TARGET_FRAMES_MAX];
	uint32_t depth;
};

static struct target target;
static struct op_map tasks, reported_wrong, reported_early;
static pid_t mapped_tid;
static uint64_t steps, early, wrong;
static uint64_t callers, matched; /* the true callers of all stops, and those that were found */

static struct task *task_of(pid_t tid)
{
	struct task *task = op_map_get(&tasks, tid);

	if (task)
		return task;
	task = calloc(1, sizeof(*task));
	if (!task || op_map_set(&tasks, tid, task))
		abort();
	task->tid = tid;
	return task;
}

static void push_call(struct task *task, struct call call)
{
	if (task->depth == TARGET_FRAMES_MAX)
		abort();
	task->calls[task->depth++] = call;
}

/* A call is over when it returns, or when a jump such as longjmp() leaves its frame. */
static bool is_over(const struct call *call, const struct op_regs *now, const struct move *move)
{
	uint64_t sp = now->r[OP_REG_SP];

	if (sp >= call->sp && now->r[OP_REG_IP] == call->returns_to)
		return true;
	return !call->is_signal && sp >= call->sp + !move->may_return && move->has_jumped;
}

static void track_calls(struct task *task, const struct op_regs *now, uint64_t top)
{
	uint64_t last_ip = task->regs.r[OP_REG_IP], last_sp = task->regs.r[OP_REG_SP];
	const struct move move = move_between(task->tid, &task->regs, now, top);
	const struct call entered = { .returns_to = move.returns_to, .sp = move.sp_after_return };

	/* After a signal that has no handler, the next instruction runs, and may make a large frame. */
	if (task->was_signalled && move.has_jumped && now->r[OP_REG_SP] + 256 < last_sp) {
		push_call(task,
			  (struct call){ .returns_to = last_ip, .sp = last_sp, .is_signal = true });
		push_call(task, entered);
	} else if (move.is_call) {
		push_call(task, entered);
	} else {
		while (task->depth && is_over(&task->calls[task->depth - 1], now, &move))
			task->depth--;
	}
	task->regs = *now;
	task->was_signalled = false;
}

/* A caller's address is its return address less one, but is exact around a signal frame. */
static bool agrees(const struct task *task, uint32_t frame)
{
	const struct call *call = &task->calls[task->depth - frame];
	bool is_exact = call->is_signal || (call > task->calls && call[-1].is_signal);

	return target.addresses[frame] == call->returns_to - !is_exact;
}

/* Prints only the first stack that fails at an address, which it adds to @reported. */
static void report(const struct task *task, const char *verdict, struct op_map *reported)
{
	uint64_t key = target.addresses[target.end == OP_END_COMPLETE ? 0 : target.n - 1];

	if (op_map_get(reported, key) || op_failed(op_map_set(reported, key, reported)))
		return;
	printf("%s (%s):", verdict, op_stack_end_name(target.end));
	for (uint32_t i = 0; i < target.n; i++)
		target_print(&target, target.addresses[i], stdout);
	printf("\n\ttrue callers:");
	for (uint32_t i = task->depth; i > 0; i--)
		target_print(&target, task->calls[i - 1].returns_to, stdout);
	putchar('\n');
}

static void judge(const struct task *task)
{
	bool is_right = target.n <= task->depth + 1 &&
			(target.end != OP_END_COMPLETE || target.n == task->depth + 1) &&
			target.addresses[0] == task->regs.r[OP_REG_IP];

	for (uint32_t i = 1; is_right && i < target.n; i++)
		is_right = agrees(task, i);
	steps++;
	callers += task->depth;
	matched += is_right ? target.n - 1 : 0;
	if (!is_right) {
		wrong++;
		report(task, "wrong", &reported_wrong);
	} else if (target.end != OP_END_COMPLETE) {
		early++;
		report(task, "early", &reported_early);
	}
}

static void inspect(struct task *task)
{
	static uint8_t stack[STACK_MAX];
	struct op_regs regs;
	bool made_syscall;
	uint64_t top = 0;

	assist(task->tid);
	if (!read_regs(task->tid, &regs, &made_syscall))
		return;
	if ((made_syscall || mapped_tid != task->tid) &&
	    op_failed(target_read_maps(&target, task->tid)))
		return;
	mapped_tid = task->tid;

	struct iovec to = { stack, sizeof(stack) };
	struct iovec from = { (void *)regs.r[OP_REG_SP], sizeof(stack) };
	ssize_t size = process_vm_readv(task->tid, &to, 1, &from, 1, 0);

	memcpy(&top, stack, regs.word_size);
	track_calls(task, &regs, top);
	target_unwind(&target, &regs, stack, op_max(size, 0));
	judge(task);
}

/* A child on its parent's stack has the same callers. One on a new stack has none. */
static void begin_child(struct task *child, const struct task *parent)
{
	struct op_regs regs;
	bool made_syscall;

	if (!child->is_waiting)
		waitpid(child->tid, NULL, __WALL);
	if (read_regs(child->tid, &regs, &made_syscall) &&
	    regs.r[OP_REG_SP] == parent->regs.r[OP_REG_SP]) {
		child->regs = parent->regs;
		child->depth = parent->depth;
		memcpy(child->calls, parent->calls, sizeof(child->calls));
	}
	child->is_started = true;
	inspect(child);
	ptrace(PTRACE_SINGLESTEP, child->tid, 0, 0);
}

static void handle_stop(struct task *task, int status)
{
	unsigned long message = 0;
	long signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

	if (!task->is_started) {
		task->is_waiting = true;
		return;
	}
	if (status >> 16 == PTRACE_EVENT_EXEC) {
		task->depth = 0;
		mapped_tid = 0;
	} else if (status >> 16) {
		ptrace(PTRACE_GETEVENTMSG, task->tid, 0, &message);
		begin_child(task_of((pid_t)message), task);
	} else {
		inspect(task);
		task->was_signalled = signal;
	}
	ptrace(PTRACE_SINGLESTEP, task->tid, 0, signal);
}

static bool launch(char **argv)
{
	cpu_set_t here = { 0 };
	int status;

	/* Each step is two switches between processes, which are cheapest on one CPU. */
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);

	pid_t pid = fork();

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execvp(argv[0], argv);
		_exit(127);
	}
	if (pid < 0 || waitpid(pid, &status, 0) != pid ||
	    ptrace(PTRACE_SETOPTIONS, pid, 0,
		   PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE |
			   PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK))
		return false;
	task_of(pid)->is_started = true;
	handle_stop(task_of(pid), status);
	return true;
}

int main(int argc, char **argv)
{
	if (argc < 3 || op_failed(target_init(&target)) || !launch(argv + 2)) {
		fputs("usage: step STEPS COMMAND...\n", stderr);
		return 2;
	}
	for (uint64_t most = strtoull(argv[1], NULL, 10); steps < most;) {
		int status;
		pid_t tid = waitpid(-1, &status, __WALL);

		if (tid < 0)
			break;
		if (WIFSTOPPED(status))
			handle_stop(task_of(tid), status);
		else
			free(op_map_remove(&tasks, tid));
	}
	printf("stops %" PRIu64 "\nearly %" PRIu64 "\nwrong %" PRIu64 "\n", steps, early, wrong);
	printf("callers %" PRIu64 "\nmatched %" PRIu64 "\n", callers, matched);
	target_deinit(&target);
	return 0;
}
