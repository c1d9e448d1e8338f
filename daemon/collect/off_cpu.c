// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Only some waits get a stack. The time of short waits without one is kept as pending, and added in
 * proportion to that thread's next waits that have one, so the total stays exact. A wait takes only
 * from those of about its own length, or one that happened to be held up would take it all. Long
 * waits are too rare for that: each is counted on its own, without frames if it has no stack.
 *
 * Pending time remembers when it passed, and is counted there, whenever it finds its stack.
 */
#include "daemon/collect/off_cpu.h"

#include "libop/event/event.h"

#define LONG_WAIT_NS (2 * OP_NS_PER_MS)
/* When this much time is pending, it is counted without a stack. */
#define PENDING_MAX_NS (500 * OP_NS_PER_MS)
/* Stacks come in bursts, so pending time is spread over about this many sampled waits. */
#define SPREAD_WAITS 32
/* Each class of short waits is a quarter as long as the one before, and the last has the rest. */
#define LENGTH_CLASSES 4
#define TAGS 2 /* the values of enum op_off_cpu */
/* The pending waits of a class are kept in stretches of time, which end at a pause or by age. */
#define STRETCHES 4
#define STRETCH_PAUSE_NS (50 * OP_NS_PER_MS)
#define STRETCH_AGE_NS (500 * OP_NS_PER_MS)
/* So little time may be counted a few ticks from where it passed, if that saves its stack. */
#define NEGLIGIBLE_NS (5 * OP_NS_PER_MS)
/* Only a daemon that was stopped meets a longer span, which a segment might not hold. */
#define SPAN_MAX_NS (600 * OP_NS_PER_S)
/* After a loss, a wait that has not been found again in this time is given up. */
#define DOUBT_MAX_NS (10 * OP_NS_PER_S)
/* Stacks are kept as they are until they take this much room, and further ones are packed. */
#define PLAIN_BYTES_MAX (1 << 20)
/* The room for packed frames that only the queue still holds. */
#define QUEUED_BYTES_MAX (20 << 20)

/* Waits that took @ns in all, taken to lie evenly between two times. */
struct stretch {
	uint64_t count, ns, since, until;
};

struct length_class {
	struct stretch v[STRETCHES]; /* the oldest first */
	size_t n;
};

struct pending {
	uint64_t count, ns;
	struct length_class by_length[LENGTH_CLASSES];
};

struct wait {
	struct op_hit *hit; /* room for @cap bytes */
	size_t cap;
	struct op_packed_frames *packed; /* if not NULL, @hit has no frames, and these are its */
	bool waiting; /* @hit holds its images, and its time is that of the switch out */
	bool continued; /* a flush has counted the first part of this wait */
	struct pending *pending; /* NULL until needed; then one for each tag */
	struct op_hit_labels pending_labels; /* held while @has_pending */
	bool has_pending;
	bool is_found, is_partial; /* it was found by looking, and @switches is valid */
	uint64_t switches;
	uint64_t asked_at; /* of the search that expects the thread, until it switches; or 0 */
	uint64_t
		doubted_at; /* if not 0, it may have ended among lost switches, and is not counted */
};

size_t op_off_cpu_backlog(const struct op_off_cpu_tracker *off_cpu)
{
	return off_cpu->queue->packer.live_bytes - off_cpu->packed_bytes;
}

static bool enqueue(struct op_off_cpu_tracker *off_cpu, const struct op_hit *head,
		    const struct op_hit *hit, struct op_packed_frames *packed)
{
	struct op_queue *queue = off_cpu->queue;

	if (packed)
		return op_off_cpu_backlog(off_cpu) <= QUEUED_BYTES_MAX &&
		       op_queue_add_packed(queue, head, packed);

	struct op_hit *room = op_queue_reserve(queue, op_hit_size(hit));

	if (!room)
		return false;
	*room = *head;
	memcpy(room + 1, hit + 1, op_hit_size(hit) - sizeof(*hit));
	op_queue_add(queue, room);
	return true;
}

static void emit(struct op_off_cpu_tracker *off_cpu, const struct op_hit *hit,
		 struct op_packed_frames *packed, struct stretch waits, uint64_t peak)
{
	uint64_t span = waits.until - waits.since;
	struct op_hit head = *hit;

	head.time = waits.until;
	head.span = op_min(span, (uint64_t)SPAN_MAX_NS);
	head.count = waits.count;
	head.weight = op_share_of(waits.ns, head.span, span);
	head.peak = peak;
	if (!enqueue(off_cpu, &head, hit, packed) || span > SPAN_MAX_NS)
		op_queue_count(off_cpu->queue, OP_STAT_SWITCHES_LOST, waits.count ?: 1);
}

static void remove_stretch(struct length_class *like, size_t i)
{
	memmove(like->v + i, like->v + i + 1, (--like->n - i) * sizeof(*like->v));
}

/* Removes up to @most nanoseconds from the start of the oldest stretch of @like. */
static struct stretch take_oldest(struct pending *pending, struct length_class *like, uint64_t most)
{
	struct stretch *from = like->v,
		       part = { .ns = op_min(most, from->ns), .since = from->since };

	part.count = op_share_of(from->count, part.ns, from->ns);
	part.until = from->since + op_share_of(from->until - from->since, part.ns, from->ns);
	from->since = part.until;
	from->count -= part.count;
	from->ns -= part.ns;
	pending->count -= part.count;
	pending->ns -= part.ns;
	if (!from->ns)
		remove_stretch(like, 0);
	return part;
}

/* Counts the oldest stretch of @like without frames. */
static void give_up_oldest(struct op_off_cpu_tracker *off_cpu, struct wait *wait, uint32_t tag,
			   struct length_class *like)
{
	struct {
		struct op_hit hit;
		struct op_user_frame unknown;
	} bare = { .hit = { .labels = wait->pending_labels, .n_user = 1 } };

	bare.hit.labels.tag = tag;
	emit(off_cpu, &bare.hit, NULL, take_oldest(&wait->pending[tag], like, UINT64_MAX), 0);
}

static void drop_pending(struct wait *wait)
{
	if (!wait->has_pending)
		return;
	op_labels_release(&wait->pending_labels);
	wait->has_pending = false;
	memset(wait->pending, 0, TAGS * sizeof(*wait->pending));
}

/* Counts all the pending time without frames. */
static void flush_pending(struct op_off_cpu_tracker *off_cpu, struct wait *wait)
{
	if (!wait->has_pending)
		return;
	for (uint32_t tag = 0; tag < TAGS; tag++)
		for (int i = 0; i < LENGTH_CLASSES; i++)
			while (wait->pending[tag].by_length[i].n)
				give_up_oldest(off_cpu, wait, tag,
					       &wait->pending[tag].by_length[i]);
	drop_pending(wait);
}

static struct length_class *class_of(struct pending *pending, uint64_t ns)
{
	int i = 0;

	while (i < LENGTH_CLASSES - 1 && (ns *= 4) < LONG_WAIT_NS)
		i++;
	return &pending->by_length[i];
}

static void extend(struct stretch *stretch, const struct stretch *more)
{
	stretch->count += more->count;
	stretch->ns += more->ns;
	stretch->since = op_min(stretch->since, more->since);
	stretch->until = op_max(stretch->until, more->until);
}

static void add_stretch(struct op_off_cpu_tracker *off_cpu, struct wait *wait,
			struct length_class *like, const struct stretch *one)
{
	if (like->n == STRETCHES && like->v[0].ns + like->v[1].ns <= NEGLIGIBLE_NS) {
		extend(&like->v[0], &like->v[1]);
		remove_stretch(like, 1);
	} else if (like->n == STRETCHES) {
		give_up_oldest(off_cpu, wait, wait->hit->labels.tag, like);
	}
	like->v[like->n++] = *one;
}

static void add_pending(struct op_off_cpu_tracker *off_cpu, struct wait *wait,
			const struct stretch *one)
{
	if (!wait->pending && !(wait->pending = calloc(TAGS, sizeof(*wait->pending)))) {
		op_queue_count(off_cpu->queue, OP_STAT_SWITCHES_LOST, 1);
		return;
	}

	struct pending *pending = &wait->pending[wait->hit->labels.tag];
	struct length_class *like = class_of(pending, one->ns);
	struct stretch *last = like->n ? &like->v[like->n - 1] : NULL;

	if (!wait->has_pending) {
		wait->pending_labels = wait->hit->labels;
		wait->has_pending = true;
		op_labels_hold(&wait->pending_labels);
	}
	if (last && one->since <= last->until + STRETCH_PAUSE_NS &&
	    one->since <= last->since + STRETCH_AGE_NS)
		extend(last, one);
	else
		add_stretch(off_cpu, wait, like, one);
	pending->count++;
	pending->ns += one->ns;
	if (pending->ns >= PENDING_MAX_NS)
		flush_pending(off_cpu, wait);
}

/*
 * Counts the share of the pending time that goes to a sampled wait of @ns nanoseconds. What passed
 * just before it is added to @waits.
 */
static void take_pending_share(struct op_off_cpu_tracker *off_cpu, struct wait *wait, uint64_t ns,
			       struct stretch *waits)
{
	struct pending *pending = &wait->pending[wait->hit->labels.tag];
	struct length_class *like = class_of(pending, ns);

	for (uint64_t due = ns * (pending->count / SPREAD_WAITS + 1); due && like->n;) {
		struct stretch part = take_oldest(pending, like, due);

		if (part.since + STRETCH_PAUSE_NS >= waits->until)
			extend(waits, &part);
		else
			emit(off_cpu, wait->hit, wait->packed, part, 0);
		due -= part.ns;
	}
}

static void count_wait(struct op_off_cpu_tracker *off_cpu, struct wait *wait, uint64_t time)
{
	const struct op_hit *hit = wait->hit;
	uint64_t ns = time > hit->time ? time - hit->time : 0, switches = hit->weight ?: 1;
	struct stretch waits = {
		.count = switches, .ns = ns * switches, .since = time - ns, .until = time
	};

	if (ns >= LONG_WAIT_NS || wait->continued) {
		emit(off_cpu, hit, wait->packed, waits, ns);
	} else if (hit->weight) {
		if (wait->has_pending)
			take_pending_share(off_cpu, wait, ns, &waits);
		emit(off_cpu, hit, wait->packed, waits, ns);
	} else if (ns) {
		add_pending(off_cpu, wait, &waits);
	}
}

static void end_wait(struct op_off_cpu_tracker *off_cpu, struct wait *wait)
{
	if (wait->waiting)
		op_hit_release(wait->hit);
	if (wait->packed) {
		off_cpu->packed_bytes -= op_packed_bytes(wait->packed);
		op_packed_put(op_take(wait->packed));
	}
	wait->waiting = wait->continued = wait->is_found = wait->is_partial = false;
	wait->doubted_at = 0;
}

static bool make_room(struct op_off_cpu_tracker *off_cpu, struct wait *wait, size_t size)
{
	size_t before = wait->cap;

	if (size > wait->cap && !op_vec_grow(&wait->hit, &wait->cap, size, 1))
		return false;
	off_cpu->plain_bytes += wait->cap - before;
	return true;
}

static op_must_check struct op_error *begin_wait(struct op_off_cpu_tracker *off_cpu,
						 struct wait *wait, const struct op_hit *hit)
{
	size_t size = op_hit_size(hit);
	bool packs = size > op_max(wait->cap, op_hit_size_for(0, 1)) &&
		     off_cpu->plain_bytes + size > PLAIN_BYTES_MAX;

	end_wait(off_cpu, wait);
	OP_TRY_ALLOC(make_room(off_cpu, wait, packs ? sizeof(*hit) : size));
	memcpy(wait->hit, hit, packs ? sizeof(*hit) : size);
	if (packs) {
		wait->packed = op_packed_create(&off_cpu->queue->packer, hit);
		OP_TRY_ALLOC(wait->packed);
		off_cpu->packed_bytes += op_packed_bytes(wait->packed);
		wait->hit->n_user = wait->hit->n_kernel = 0;
	}
	op_hit_hold(wait->hit);
	wait->hit->labels.event = (uint16_t)off_cpu->event;
	wait->waiting = true;
	return NULL;
}

/* Returns NULL without memory. */
static struct wait *get_wait(struct op_off_cpu_tracker *off_cpu, uint32_t tid)
{
	struct wait *wait = op_map_get(&off_cpu->waits, tid);

	if (wait)
		return wait;
	wait = calloc(1, sizeof(*wait));
	if (wait && op_failed(op_map_set(&off_cpu->waits, tid, wait)))
		free(op_take(wait));
	return wait;
}

/* What a search has read of a thread, or will read, says nothing once that thread has switched. */
static void note_switch(struct wait *wait, uint64_t time)
{
	if (time >= wait->asked_at)
		wait->asked_at = 0;
}

struct op_error *op_off_cpu_switch_out(struct op_off_cpu_tracker *off_cpu, const struct op_hit *hit,
				       bool runnable)
{
	struct wait *wait = get_wait(off_cpu, hit->labels.tid);

	OP_TRY_ALLOC(wait);
	note_switch(wait, hit->time);
	if (hit->weight || !wait->waiting || !wait->hit->weight || wait->is_found)
		OP_TRY(begin_wait(off_cpu, wait, hit));
	/*
	 * Start from the latest record: the time spent copying the stack is not part of the wait,
	 * and would be multiplied by its weight.
	 */
	wait->hit->time = hit->time;
	wait->hit->labels.tag = runnable ? OP_OFF_CPU_RUNNABLE : OP_OFF_CPU_SLEEP;
	return NULL;
}

void op_off_cpu_switch_in(struct op_off_cpu_tracker *off_cpu, uint32_t tid, uint64_t time)
{
	struct wait *wait = op_map_get(&off_cpu->waits, tid);

	if (!wait)
		return;
	note_switch(wait, time);
	if (wait->waiting && !wait->doubted_at)
		count_wait(off_cpu, wait, time);
	end_wait(off_cpu, wait);
}

static void destroy_wait(struct op_off_cpu_tracker *off_cpu, struct wait *wait)
{
	drop_pending(wait);
	end_wait(off_cpu, wait);
	off_cpu->plain_bytes -= wait->cap;
	free(wait->pending);
	free(wait->hit);
	free(wait);
}

void op_off_cpu_exit(struct op_off_cpu_tracker *off_cpu, uint32_t tid)
{
	struct wait *wait = op_map_remove(&off_cpu->waits, tid);

	if (wait) {
		flush_pending(off_cpu, wait);
		destroy_wait(off_cpu, wait);
	}
}

/* Counts the part of a wait that lies before @time, unless that is short. */
static void count_so_far(struct op_off_cpu_tracker *off_cpu, struct wait *wait, uint64_t time)
{
	if (!wait->waiting || time < wait->hit->time + LONG_WAIT_NS)
		return;
	if (!wait->doubted_at)
		count_wait(off_cpu, wait, time);
	wait->hit->time = time;
	wait->continued = true;
}

void op_off_cpu_flush(struct op_off_cpu_tracker *off_cpu, uint64_t time)
{
	off_cpu->flushed_at = time;
	op_map_each(slot, &off_cpu->waits) {
		flush_pending(off_cpu, slot->value);
		count_so_far(off_cpu, slot->value, time);
	}
}

void op_off_cpu_lose(struct op_off_cpu_tracker *off_cpu, uint64_t time)
{
	struct op_map doubted = { 0 };

	op_map_each(slot, &off_cpu->waits) {
		struct wait *wait = slot->value;

		flush_pending(off_cpu, wait);
		if (!wait->doubted_at)
			count_so_far(off_cpu, wait, time);
		wait->doubted_at = wait->doubted_at ?: time ?: 1;
		wait->asked_at = 0;
		if (!wait->is_found || time > wait->doubted_at + DOUBT_MAX_NS ||
		    op_failed(op_map_set(&doubted, slot->key, wait)))
			destroy_wait(off_cpu, wait);
	}
	op_map_deinit(&off_cpu->waits);
	off_cpu->waits = doubted;
}

void op_off_cpu_discard(struct op_off_cpu_tracker *off_cpu)
{
	op_map_each(slot, &off_cpu->waits)
		destroy_wait(off_cpu, slot->value);
	op_map_deinit(&off_cpu->waits);
}

struct op_error *op_off_cpu_list_stackless(const struct op_off_cpu_tracker *off_cpu, uint64_t time,
					   struct op_ids *tids)
{
	op_map_each(slot, &off_cpu->waits) {
		const struct wait *wait = slot->value;

		if (wait->waiting && !wait->hit->weight && !wait->asked_at &&
		    wait->hit->time < time)
			OP_TRY(op_vec_push(tids, (uint32_t)slot->key));
	}
	return NULL;
}

struct op_error *op_off_cpu_expect(struct op_off_cpu_tracker *off_cpu, uint32_t tid,
				   uint64_t asked_at)
{
	struct wait *wait = get_wait(off_cpu, tid);

	OP_TRY_ALLOC(wait);
	wait->asked_at = asked_at;
	return NULL;
}

bool op_off_cpu_expects(const struct op_off_cpu_tracker *off_cpu, uint32_t tid, uint64_t asked_at)
{
	const struct wait *wait = op_map_get(&off_cpu->waits, tid);

	return wait && wait->asked_at == asked_at;
}

/* Gives the wait the frames of @hit. If it is new, it begins at @since. */
static op_must_check struct op_error *take_stack(struct op_off_cpu_tracker *off_cpu,
						 struct wait *wait, const struct op_hit *hit,
						 const struct op_found_wait *found, uint64_t since)
{
	uint32_t tag = found->runnable ? OP_OFF_CPU_RUNNABLE : OP_OFF_CPU_SLEEP;
	bool continued = wait->continued;

	if (wait->waiting) {
		since = wait->hit->time;
		tag = wait->hit->labels.tag;
	}
	OP_TRY(begin_wait(off_cpu, wait, hit));
	wait->hit->time = since;
	wait->hit->labels.tag = tag;
	wait->continued = continued;
	wait->is_partial = found->is_partial;
	return NULL;
}

struct op_error *op_off_cpu_found(struct op_off_cpu_tracker *off_cpu, const struct op_hit *hit,
				  const struct op_found_wait *found, bool *wants_more)
{
	struct wait *wait = op_map_get(&off_cpu->waits, hit->labels.tid);
	/* What was committed before, or reset, must not gain time. */
	uint64_t since = op_max(found->asked_at, off_cpu->flushed_at);

	if (wait->is_found && wait->switches != found->switches)
		end_wait(off_cpu, wait);
	if (!wait->waiting || !wait->hit->weight || wait->is_partial) {
		OP_TRY(take_stack(off_cpu, wait, hit, found, since));
	} else if (wait->hit->weight > 1) {
		/* It stood for waits that were not recorded, and those are now found one by one. */
		count_so_far(off_cpu, wait, since);
		wait->hit->weight = 1;
	}
	wait->is_found = true;
	wait->switches = found->switches;
	wait->doubted_at = 0;
	*wants_more = wait->is_partial;
	return NULL;
}
