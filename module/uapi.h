/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The user-space interface of oprofile.ko. doc/driver.md explains how to use it.
 *
 * Every field has a fixed width and the host's byte order, so 32-bit readers see the same layout.
 * Reserved fields are zero in both directions. Times are CLOCK_MONOTONIC nanoseconds. Process IDs
 * are those of the pid namespace of whoever opened the sample device, and 0 outside it.
 *
 * New record types, flags and ioctls may appear within a version: readers skip what they do not
 * know. Any other change needs a new version.
 */
#ifndef OP_MODULE_UAPI_H
#define OP_MODULE_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define OP_DRIVER_VERSION 1

#define OP_SYSCTL_DIR "dev/oprofile"
#define OP_DEVICE_DIR "oprofile"
#define OP_SAMPLE_NODE "opdev"
#define OP_HASH_MAP_NODE "ophashmapdev"
#define OP_NOTE_NODE "opnotedev"

/* The minors of the character device "oprof". Open the hash map first, and the samples last. */
enum op_minor {
	OP_MINOR_SAMPLES = 0,
	OP_MINOR_HASH_MAP = 1,
	OP_MINOR_NOTES = 2,
	OP_MINOR_COUNT
};

enum op_driver_state {
	OP_STOPPED = 0,
	OP_STOPPING = 1,
	OP_RUNNING = 2
};

/*
 * Settings
 *
 * X(constant, name, default, least, most). Writing a setting sets bit "constant" of the sysctl
 * by_hand, and writing any counter's file sets bit OP_SETTING_COUNTERS. The driver makes no use of
 * those bits: programs clear them after their own writes, and so know what the user wrote.
 */
#define OP_SETTINGS(X)                                           \
	X(OP_SETTING_BUFSIZE, bufsize, 65536, 40960, 1048576)    \
	X(OP_SETTING_NOTESIZE, notesize, 16384, 1536, 1048576)   \
	X(OP_SETTING_WATERMARK, watermark, 0, 0, 1048576)        \
	X(OP_SETTING_DEPTH, backtrace_depth, 1024, 0, 8192)      \
	X(OP_SETTING_STACK_SIZE, stack_size, 131072, 0, 2097152) \
	X(OP_SETTING_TIMER_RATE, timer_rate, 997, 1, 100000)

/*
 * The files of each counter's directory: X(constant, name, most). An enabled counter needs a
 * count, or else use_rate, which has it fire timer_rate times a second. With no counter enabled,
 * the timer runs at that rate as counter 0.
 */
#define OP_COUNTER_FIELDS(X)                     \
	X(OP_COUNTER_EVENT, event, 0x3ffff)      \
	X(OP_COUNTER_COUNT, count, 0x7fffffff)   \
	X(OP_COUNTER_USE_RATE, use_rate, 1)      \
	X(OP_COUNTER_UNIT_MASK, unit_mask, 0xff) \
	X(OP_COUNTER_EXTRA, extra, 0xffffffff)   \
	X(OP_COUNTER_KERNEL, kernel, 1)          \
	X(OP_COUNTER_USER, user, 1)              \
	X(OP_COUNTER_ENABLED, enabled, 1)

#define OP_AS_CONSTANT(constant, ...) constant,

enum op_setting {
	OP_SETTINGS(OP_AS_CONSTANT) OP_N_SETTINGS,
	OP_SETTING_COUNTERS = 31
};

enum op_counter_field {
	OP_COUNTER_FIELDS(OP_AS_CONSTANT) OP_N_COUNTER_FIELDS
};

#define OP_N_COUNTERS 8
#define OP_TIMER_COUNTER \
	{ [OP_COUNTER_USE_RATE] = 1, [OP_COUNTER_KERNEL] = 1, [OP_COUNTER_USER] = 1 }

/*
 * N/event. Numbers from 1 to 0xfff select the processor's own events, with N/unit_mask, and with
 * N/extra for the other bits of the event select register.
 */
#define OP_CODE_TIMER 0 /* N/count is in nanoseconds */
#define OP_CODE_RAW_MAX 0xfff
#define OP_EXTRA_BITS 0xffa40000U /* edge, any thread, invert, and the counter mask */
#define OP_CODE_SOFTWARE 0x10000 /* plus a PERF_COUNT_SW_ number */
#define OP_CODE_HARDWARE 0x20000 /* plus a PERF_COUNT_HW_ number */
#define OP_CODE_CACHE 0x30000 /* N/extra holds the PERF_TYPE_HW_CACHE configuration */

/*
 * Samples (minor 0)
 *
 * Each CPU has a buffer of each kind that is in use. A buffer holds records in time order, and
 * each record takes a whole number of slots.
 */
#define OP_SLOT_SIZE 64
#define OP_STACK_PAGE 4096 /* the unit of a page map, whatever the size of real pages */

enum op_buffer_kind {
	OP_BUFFER_SAMPLES = 0,
	OP_BUFFER_PROBES = 1,
	OP_BUFFER_SWITCHES = 2,
	OP_BUFFER_KINDS
};

/* Each read() returns this header, followed by records from one buffer. */
struct op_read_head {
	__u32 cpu;
	__u32 count; /* of records */
	__u32 state; /* enum op_driver_state */
	__u16 version;
	__u16 kind; /* enum op_buffer_kind */
};

enum op_entry_type {
	OP_ENTRY_SAMPLE = 1,
	OP_ENTRY_PROBE = 2,
	OP_ENTRY_SWITCH_OUT = 3,
	OP_ENTRY_SWITCH_IN = 4
};

enum op_entry_flag {
	OP_ENTRY_KERNEL = 1 << 0, /* @ip is in the kernel */
	OP_ENTRY_REGS = 1 << 1, /* the user registers follow */
	OP_ENTRY_32BIT = 1 << 2, /* and are those of 32-bit code */
	OP_ENTRY_USER_UNKNOWN = 1 << 3, /* a user task with no usable registers, as in exec */
	OP_ENTRY_KERNEL_CUT = 1 << 4, /* the kernel chain stops short of its end */
	OP_ENTRY_STACK_CUT = 1 << 5, /* the user stack may go on beyond the copy */
	OP_ENTRY_ABSENT = 1 << 6, /* some bit of the page map is set */
	OP_ENTRY_EXIT = 1 << 7, /* probe: the function is left, not entered */
	OP_ENTRY_RUNNABLE = 1 << 8, /* switch out: preempted, not going to sleep */
	/* OP_RED_ZONE bytes from below the stack pointer follow the registers. Not from the driver. */
	OP_ENTRY_RED_ZONE = 1 << 9,
	/* The thread was running a KVM guest. The addresses are those of the host, which took over. */
	OP_ENTRY_GUEST = 1 << 12,
};

#define OP_RED_ZONE 128

#if defined(__aarch64__) || defined(__arm__) || defined(__TARGET_ARCH_arm64)
/* x0 ... x30 sp pc. Of 32-bit code, r0 to r14 come first, and x30 and sp repeat its lr and sp. */
#define OP_ENTRY_N_REGS 33
/*
 * A function need not have saved its return address, so the second word of a kernel chain may be
 * the link register, marked by OP_KERNEL_LINK(). It is the caller if it points into the middle of
 * another function, and differs from the next word. Otherwise it is stale, and must be skipped.
 */
#define OP_KERNEL_LINK(link) ((link) >> 55 & 1 && !((link) & 3) ? (link) | ~0ULL << 48 | 2 : 0)
#define OP_KERNEL_LINK_MARK 2
/* Links come without the signature of pointer authentication. */
#define OP_UNSIGNED_LINK(link) ((link) & ~(~0ULL << 48))
#define OP_PROBE_STACK_MIN 16
#else
/* In the order of x86-64's DWARF numbers: ax dx cx bx si di bp sp r8 ... r15 ip. */
#define OP_ENTRY_N_REGS 17
#define OP_KERNEL_LINK(link) 0
#define OP_KERNEL_LINK_MARK 0
#define OP_UNSIGNED_LINK(link) (link)
#define OP_PROBE_STACK_MIN 8
#endif
#define OP_ENTRY_MAX_LINKS 127

/*
 * The header of a record. It fills one slot, and is followed by these and by zeroes up to @size:
 *
 *	__u64 regs[OP_ENTRY_N_REGS]	with OP_ENTRY_REGS
 *	__u64 kernel[n_kernel]		@ip, then the return addresses
 *	__u64 links[n_links]		return addresses found by frame pointers; see OP_RUN_LINKS
 *	__u64 page_map[n_page_map]	bit N: the Nth page that the copy touches was absent
 *	__u8 stack[stack_size]		from the stack pointer up; absent pages read as zero
 *	__u64 words[n_words]		at the next multiple of 8; see OP_RUN_RECIPES
 */
struct op_entry {
	__u32 size; /* in bytes, with all that follows */
	__u8 type; /* enum op_entry_type */
	__u8 counter;
	__u16 flags; /* enum op_entry_flag */
	__u64 time;
	__u64 ip;
	/*
	 * The number of events, nanoseconds or switches that the record stands for. For a probe it
	 * is a number that changes whenever a hit goes unrecorded: pair an entry with an exit only
	 * if theirs are equal.
	 */
	__u64 weight;
	__u64 cgroup; /* the ID of the task's cgroup in the cgroup2 hierarchy */
	__u32 pid, tgid;
	__u32 probe; /* the point's @id in the bundle */
	__u16 n_kernel, n_page_map;
	__u32 stack_size;
	__u16 n_links;
	union {
		__u16 n_words;
		__u16 reserved; /* its first name; it is 0 without OP_RUN_RECIPES */
	};
};

/*
 * Reading in place, instead of with read(). Buffer number N is of kind N / n_cpus and belongs to
 * CPU N % n_cpus. A mapping at OP_BUFFER_OFFSET(N) can cover it twice in a row, so that no record
 * wraps. The record at position P starts at byte P % size.
 */
#define OP_BUFFER_OFFSET(number) (((__u64)(number) + 1) << 28)

struct op_buffer_status {
	__u64 head, tail; /* positions: bytes written, and bytes consumed */
	__u64 size; /* 0 if there is no such buffer yet */
	__u64 lost; /* records dropped in this run */
};

struct op_driver_status {
	__u64 buffers; /* in: address of struct op_buffer_status[n_buffers] */
	__u32 n_buffers; /* in: at most OP_BUFFER_KINDS * n_cpus */
	__u32 n_cpus;
	__u32 state;
	__u32 dumps; /* this and the next four fields are totals for the run */
	__u64 notes_lost;
	__u64 throttled; /* times that the kernel throttled a counter */
	__u64 cpu_gap_ns; /* time from CPUs coming online until their counters ran */
	__u64 probes_missed; /* hits that the kernel did not deliver */
	__u64 largest; /* no record has more bytes than this */
	__u64 reserved[4];
};

/*
 * Notes (minor 2)
 *
 * A note reports a change that is needed to interpret samples: a fork, an exec, a mapping, etc.
 */
enum op_note_type {
	OP_NOTE_FORK = 1, /* @addr and @len are the child's pid and tgid */
	OP_NOTE_MAP = 2, /* an executable mapping; @hash is 0 if it is anonymous */
	OP_NOTE_EXEC = 4, /* the old mappings are gone; has @comm; map notes follow */
	OP_NOTE_MODULE = 8, /* a module's code at @addr, @len, named by @hash */
	OP_NOTE_EXIT = 16, /* of one thread */
	OP_NOTE_RENAME = 32, /* has @comm */
	OP_NOTE_KERNEL_CODE = 64 /* as for a module: a BPF program or a trampoline */
};

enum op_note_flag {
	OP_NOTE_GONE = 1 << 0 /* the kernel code is being unloaded */
};

struct op_note {
	__u64 time;
	__u16 type; /* enum op_note_type */
	__u16 flags; /* enum op_note_flag */
	__u32 hash;
	__u32 pid, tgid;
	__u64 addr, len;
	union {
		struct {
			__u64 offset, inode;
			__u32 major, minor;
			__u32 generation, reserved;
		} file;
		char comm[16];
	};
};

/*
 * The hash map (minor 1)
 *
 * A note's @hash is the slot of the last component of a path. Following @parent ends at
 * OP_HASH_ROOT, or at OP_HASH_NONE for a name that is no path, like "[vdso]". Slots are reused:
 * a hash is valid from the read() that returned it until the next read() of notes.
 */
#define OP_HASH_SLOTS 32768
#define OP_HASH_POOL (1 << 20)
#define OP_HASH_ROOT 0U
#define OP_HASH_NONE 0xfffffffeU
#define OP_HASH_FREE 0xffffffffU

struct op_hash_map {
	struct op_hash_slot {
		__u32 name; /* offset of a NUL-terminated string in @pool */
		__u32 parent;
	} slots[OP_HASH_SLOTS];
	char pool[OP_HASH_POOL];
};

/* What the next run is to record, beyond the settings. It applies until minor 1 is closed. */
enum op_run_flag {
	OP_RUN_PAUSED = 1 << 0, /* start paused */
	OP_RUN_ON_EXEC = 1 << 1, /* record only notes until @pid, or a descendant, execs */
	OP_RUN_SWITCHES = 1 << 2, /* record threads leaving and regaining their CPU */
	/* Also record the frame pointer chain of 64-bit code, which may lead off the stack copy. */
	OP_RUN_LINKS = 1 << 3,
	/* Record that chain only if it does lead off the copy, which costs other samples little. */
	OP_RUN_FAR_LINKS = 1 << 4,
	/* Allow OP_IOC_RECIPE. Only such a run's records have words. Older drivers give EINVAL. */
	OP_RUN_RECIPES = 1 << 5,
	/*
	 * Sample hardware events as precisely as the PMU can. A sample's @ip is then where the event
	 * was, and its registers and chain are of a little later. Older drivers give EINVAL.
	 */
	OP_RUN_PRECISE = 1 << 6,
	OP_RUN_FLAGS = (1 << 7) - 1
};

struct op_run_request {
	__u32 version; /* EPROTO unless it is the driver's */
	__u32 flags; /* enum op_run_flag */
	__u64 cgroup; /* if not 0, only tasks in the cgroup with this ID, or below it */
	__u32 pid; /* if not 0, only this process and what it forks from now on */
	/*
	 * If not 0, the slots in each CPU's buffer of samples, in place of bufsize: from
	 * OP_RUN_MIN_SLOTS to OP_RUN_MAX_SLOTS. Older drivers give EINVAL.
	 */
	__u32 sample_slots;
	__u32 reserved[10];
};

#define OP_RUN_MIN_SLOTS 2048
#define OP_RUN_MAX_SLOTS 1048576

/*
 * The probe bundle: one block of bytes, made of
 *
 *	struct op_bundle_head
 *	struct op_bundle_kernel_probe	[n_kernel]
 *	struct op_bundle_library	[n_libraries]
 *	struct op_bundle_offset		[n_offsets]	the first library's, then the next one's
 *	char strings			[strings_size]
 *
 * A string is named by its offset in the last part, whose final byte is NUL.
 */
#define OP_BUNDLE_VERSION 1
#define OP_BUNDLE_MAX_SIZE (16 << 20)
#define OP_BUNDLE_MAX_KERNEL 4096
#define OP_BUNDLE_MAX_LIBRARIES 1024
#define OP_BUNDLE_MAX_OFFSETS 65536
#define OP_BUNDLE_MAX_NAME 511 /* bytes, without the NUL */
#define OP_BUNDLE_MAX_PATH 4095
#define OP_BUNDLE_MIN_BUFFER 40960
#define OP_BUNDLE_MAX_BUFFER 1048576

enum op_bundle_mode {
	OP_BUNDLE_COUNT = 1, /* no point may be an exit */
	OP_BUNDLE_TIME = 2
};

/* The maxactive of each kretprobe: how many calls of one function can be timed at once. */
#define OP_CALLS_IN_FLIGHT(n_kernel) ((n_kernel) > 32 ? 131072 / (n_kernel) : 4096)

/* A hit in a library always has the user registers, and OP_PROBE_STACK_MIN bytes of the stack. */
enum op_point_flag {
	/* In the kernel, the function's return. In a library, an instruction that leaves it. */
	OP_POINT_EXIT = 1 << 0,
	OP_POINT_STACK = 1 << 1, /* record the stacks too */
	OP_POINT_FLAGS = (1 << 2) - 1
};

struct op_bundle_head {
	__u32 size; /* of the whole bundle */
	__u32 version;
	__u32 mode; /* enum op_bundle_mode */
	__u32 buffer_size; /* slots for each CPU's probe buffer; 0 for as many as bufsize */
	__u32 application; /* the absolute path of the only executable to fire in, or "*" */
	__u32 n_kernel, n_libraries, n_offsets;
	__u32 strings_size;
	__u32 reserved[3];
};

struct op_bundle_kernel_probe {
	__u32 function;
	__u32 offset; /* within the function; 0 for an exit */
	__u32 flags; /* enum op_point_flag */
	__u32 id; /* any number; it comes back in each hit */
};

struct op_bundle_library {
	__u32 name;
	__u32 path; /* absolute */
	__u32 n_offsets;
	__u32 reserved;
};

struct op_bundle_offset {
	__u64 offset; /* in the file; within a library, none is less than the one before */
	__u32 flags;
	__u32 id;
};

enum op_bundle_part {
	OP_PART_HEAD = 0,
	OP_PART_APPLICATION = 1,
	OP_PART_KERNEL = 2,
	OP_PART_LIBRARY = 3,
	OP_PART_OFFSET = 4
};

struct op_bundle_fault {
	__u32 part; /* enum op_bundle_part */
	__u32 index; /* in that part's array */
};

struct op_probe_request {
	__u64 bundle; /* its address */
	__u32 size;
	__u32 reserved;
	struct op_bundle_fault fault; /* out, on failure: the entry that is wrong */
};

/*
 * A recipe copies a few words of a process's memory with each of its stacks, such as the chain of
 * frames that an interpreter keeps on its heap. It is a program for a machine with 16 registers of
 * 64 bits. It starts at step 0, and ends at OP_DO_STOP, after its last step, or at either limit.
 * It ends early if it reads too much or takes too much of a CPU's time, or if the buffer is short
 * of room. What it has put out by then is kept.
 */
#define OP_RECIPE_STEPS 128
#define OP_RECIPE_RUN_MAX 32768 /* steps taken for one record */
#define OP_RECIPE_WORDS_MAX 4096 /* words put out for one record */
#define OP_RECIPE_REGS 16
#define OP_RECIPE_CONSTANTS 4
#define OP_RECIPES_MAX 2048 /* different ones that processes have at one time */

/* What the registers hold at the start. The others hold 0. */
enum op_recipe_reg {
	OP_R_ZERO = 0, /* by convention, never written */
	OP_R_THREAD = 1, /* the thread pointer */
	OP_R_SP = 2, /* the user stack pointer and frame pointer */
	OP_R_FP = 3,
	/* This and the next are those that an interpreter may keep its state in. */
	OP_R_KEPT = 10, /* r14 and r15, or on arm64 x27 and x28 */
	OP_R_CONSTANT = 12 /* from here on, @constants */
};

/* Below, a and b are registers, and k is the step's signed operand. */
enum op_recipe_op {
	OP_DO_STOP = 0,
	/* a = the bytes at b + k, which must be aligned; or 0, and a fault, if they are not resident. */
	OP_DO_LOAD8 = 1,
	OP_DO_LOAD16 = 2,
	OP_DO_LOAD32 = 3,
	OP_DO_LOAD64 = 4,
	OP_DO_ADD = 5, /* a = b + k */
	OP_DO_AND = 6, /* a = b & k */
	OP_DO_SHIFT = 7, /* a = b >> k */
	OP_DO_INDEX = 8, /* a += b * k */
	OP_DO_MIX = 9, /* a = a * OP_RECIPE_MIX + b */
	OP_DO_PUT = 10, /* puts out a */
	/* These go to step @to. */
	OP_DO_IF_EQUAL = 11, /* if a == b + k */
	OP_DO_IF_UNEQUAL = 12,
	OP_DO_IF_BELOW = 13, /* if a < b + k, unsigned */
	OP_DO_IF_FAULT = 14, /* if there was a fault since the last such step */
	OP_DO_COUNT
};

#define OP_RECIPE_MIX 0x9e3779b97f4a7c15ULL

struct op_recipe_step {
	__u8 op; /* enum op_recipe_op */
	__u8 a, b, to;
	__s32 k;
};

struct op_recipe {
	__u64 tag; /* any number; it is put out first */
	__u64 constants[OP_RECIPE_CONSTANTS];
	struct op_recipe_step steps[OP_RECIPE_STEPS];
};

struct op_recipe_request {
	__u64 recipe; /* its address, or 0 for none */
	__u32 tgid;
	__u32 reserved;
};

enum op_await {
	OP_AWAIT_NOTE = 1 << 0, /* there is a note to read, which may be so already */
	OP_AWAIT_WORDS = 1 << 1, /* a record with words is written */
	OP_AWAIT_ALL = (1 << 2) - 1
};

/* The times of one CPU's hardware counters since they were last asked for. Others have 0. */
struct op_times_request {
	__u32 cpu; /* in */
	__u32 reserved;
	struct {
		__u64 enabled_ns;
		__u64 running_ns; /* less, if it took turns with other events; weights are not scaled */
		__u64 absent_ns; /* in place of both, if this kind of CPU lacks the event */
	} counters[OP_N_COUNTERS];
};

#define OP_SLOW_DOWN_MAX 65536
#define OP_IOC_MAGIC 0xB9

/* On minor 1, while stopped. Its number and size are the same in every version. */
#define OP_IOC_PREPARE _IOW(OP_IOC_MAGIC, 1, struct op_run_request)
/*
 * This and the rest are for minor 0. It fills in the status of the run and of every buffer, which
 * acknowledges a dump and clears poll(). The heads cover every record whose time is before the
 * call.
 */
#define OP_IOC_STATUS _IOWR(OP_IOC_MAGIC, 2, struct op_driver_status)
/* Frees each buffer's records up to the @tail given. The other fields are ignored. */
#define OP_IOC_CONSUME _IOW(OP_IOC_MAGIC, 3, struct op_driver_status)
/* The argument itself is 1 or 0, as for the sysctl "pause". */
#define OP_IOC_PAUSE _IO(OP_IOC_MAGIC, 4)
/* The argument itself, from 1 to OP_SLOW_DOWN_MAX, multiplies every counter's period. */
#define OP_IOC_SLOW_DOWN _IO(OP_IOC_MAGIC, 5)
/*
 * Installs a whole bundle, or nothing. A run can have one bundle, which is removed when it stops.
 * Needs CAP_SYS_ADMIN. The calling process itself is never probed.
 */
#define OP_IOC_PROBES _IOWR(OP_IOC_MAGIC, 6, struct op_probe_request)
/* Reads how often root has written to the sysctl "dump" in this run. Older drivers fail it. */
#define OP_IOC_ROOT_DUMPS _IOR(OP_IOC_MAGIC, 7, __u32)
/*
 * The argument itself is a process ID. That process, and what it starts from now on, is added to a
 * run that has a @pid. Returns 1, or 0 if it was followed already. Older drivers give ENOTTY.
 */
#define OP_IOC_FOLLOW _IO(OP_IOC_MAGIC, 8)
/* Replaces the @cgroup of a run that has one by another ID. Older drivers give ENOTTY. */
#define OP_IOC_SET_CGROUP _IOW(OP_IOC_MAGIC, 11, __u64)
/*
 * The argument itself is a thread's ID. Its next switch in is recorded, as if its switch out had
 * been. Needs OP_RUN_SWITCHES. Older drivers fail it with ENOTTY.
 */
#define OP_IOC_WATCH _IO(OP_IOC_MAGIC, 12)
/*
 * Replaces the recipe of a process. Each of its records with a user stack then has the words that
 * the recipe puts out. A forked child has its parent's recipe, and an exec or exit removes it.
 * Needs OP_RUN_RECIPES and CAP_SYS_PTRACE. With ENOSPC, the process is left with no recipe.
 */
#define OP_IOC_RECIPE _IOW(OP_IOC_MAGIC, 13, struct op_recipe_request)
/*
 * The argument itself is a set of enum op_await, which replaces the last. The first of these events
 * wakes the reader, and empties the set. Older drivers give ENOTTY.
 */
#define OP_IOC_AWAIT _IO(OP_IOC_MAGIC, 14)
/* Older drivers give ENOTTY. */
#define OP_IOC_TIMES _IOWR(OP_IOC_MAGIC, 20, struct op_times_request)

#endif
