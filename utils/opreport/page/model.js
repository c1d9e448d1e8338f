// SPDX-License-Identifier: GPL-2.0-or-later
// One profile's call tree, and sums over it.
/* global unpack, unpackStep, groupFilter */
/* exported Model */

/**
 * @typedef {object} Picked The samples that are in view.
 * @property {number} event
 * @property {Filter} filter
 * @property {?Span} range
 * @property {?Span} old If it is set, the samples of this time are the old side.
 *
 * @typedef {object} Sums Each array is by branch, or by function.
 * @property {Float64Array} self
 * @property {Float64Array} total
 * @property {Float64Array} count Of waits. By function, it includes the callees'.
 * @property {Float64Array} peak The longest of those waits, in microseconds.
 *
 * @typedef {{points: number, noise: boolean}} Change
 */

/**
 * @param {number} n
 * @returns {Sums}
 */
function emptySums(n) {
	return { self: new Float64Array(n), total: new Float64Array(n), count: new Float64Array(n), peak: new Float64Array(n) };
}

// The call tree, as arrays indexed by branch (a node of the tree). Branches are in preorder: 0 is
// the root, and the subtree of i runs up to end[i]. In a comparison, side 0 is the new profile and
// side 1 the old.
class Model {
	/** @param {Profile} data */
	constructor(data) {
		const packed = unpack(data.branches), n = packed.length / 2 + 1;

		this.data = data;
		this.names = data.names;
		this.ids = unpack(data.ids);
		this.imageOf = unpack(data.image_of);
		this.cells = unpack(data.cells);
		this.pairs = unpack(data.pairs);
		this.parent = new Int32Array(n);
		this.fn = new Int32Array(n).fill(-1);
		this.end = Int32Array.from(this.parent, (_, i) => i + 1);
		for (let i = 1; i < n; i++) {
			let parent = i - 1;

			for (let up = packed[2 * i - 2]; up > 0; up--)
				parent = this.parent[parent];
			this.parent[i] = parent;
			this.fn[i] = packed[2 * i - 1];
		}
		for (let i = n - 1; i > 0; i--)
			this.end[this.parent[i]] = Math.max(this.end[this.parent[i]], this.end[i]);
		this.event = 0;
		this.compared = false;
		this.whole = [0, 0];
		/** @type {Sums[]} By side and branch. Their counts and peaks are those of the branch itself. */
		this.selected = [];
		/** @type {Sums[]} The same, for the stacks that pass through the zoomed frame. */
		this.scope = [];
		/** @type {Sums[]} By side and function, within that scope. */
		this.functions = [];
	}

	/** @param {number} fn */
	image(fn) {
		return fn < 0 ? { name: '', kind: 'thread' } : this.data.images[this.imageOf[fn]];
	}

	/** @param {number} fn */
	name(fn) {
		return fn < 0 ? 'all' : this.names[fn];
	}

	/**
	 * What the page's address calls a function. It is the same in every query.
	 * @param {number} fn
	 */
	id(fn) {
		return this.ids[fn].toString(36);
	}

	/** @param {string} id */
	find(id) {
		return this.ids.indexOf(parseInt(id, 36));
	}

	get unit() {
		return this.data.events[this.event].unit;
	}

	/**
	 * Calls back for each cell of an event that passes a filter. Its numbers start at cells[at].
	 * @param {number} event
	 * @param {Filter} filter
	 * @param {(branch: number, side: number, time: number, at: number) => void} visit
	 */
	eachCell(event, filter, visit) {
		const { cells, data } = this, size = data.has_waits ? 4 : 2;
		const passes = groupFilter(filter), wanted = data.groups.map(group => group.event === event && passes(group));

		for (let i = 0, branch = 1; i < cells.length;) {
			const group = cells[i + 1], end = i + 3 + size * cells[i + 2];

			branch += cells[i];
			for (let at = i + 3, bin = 0; wanted[group] && at < end; at += size) {
				bin += unpackStep(cells[at]);
				visit(branch, data.groups[group].side, data.first_ms + bin * data.step_ms, at + 1);
			}
			i = end;
		}
	}

	/**
	 * A profile without times was cut to its ranges by the server.
	 * @param {Picked} picked
	 */
	select({ event, filter, range, old }) {
		const { cells, data } = this, sides = [0, 1].map(() => emptySums(this.fn.length));
		const within = (/** @type {?Span} */ span, /** @type {number} */ time) =>
			!span || (time + data.step_ms > span[0] && time < span[1]);
		const add = (/** @type {Sums} */ sums, /** @type {number} */ branch, /** @type {number} */ at) => {
			sums.self[branch] += cells[at];
			if (data.has_waits) {
				sums.count[branch] += cells[at + 1];
				sums.peak[branch] = Math.max(sums.peak[branch], cells[at + 2]);
			}
		};
		const splits = old && !data.old && data.step_ms;

		this.eachCell(event, filter, (branch, side, time, at) => {
			if (side || !data.step_ms || within(range, time))
				add(sides[side], branch, at);
			if (splits && within(old, time))
				add(sides[1], branch, at);
		});
		sides.forEach(sums => this.accumulate(sums));
		this.event = event;
		this.compared = Boolean(data.old || splits);
		this.selected = sides;
		this.whole = sides.map(sums => sums.total[0]);
	}

	/** @param {Sums} sums */
	accumulate({ self, total }) {
		total.set(self);
		for (let i = total.length - 1; i > 0; i--)
			total[this.parent[i]] += total[i];
	}

	/**
	 * Limits the table, the details and the search to some stacks.
	 * @param {?Uint8Array} stacks By branch, whether the stack that ends there counts; null for all.
	 */
	narrow(stacks) {
		const keep = (/** @type {Float64Array} */ values) => stacks ? values.map((value, i) => stacks[i] && value) : values;

		this.scope = this.selected.map(sums => stacks ?
			{ self: keep(sums.self), total: sums.total.slice(), count: keep(sums.count), peak: keep(sums.peak) } : sums);
		if (stacks)
			this.scope.forEach(sums => this.accumulate(sums));
		this.functions = this.scope.slice(0, this.compared ? 2 : 1).map(sums => this.byFunction(sums));
	}

	/**
	 * The count and the longest of the waits in a branch and below it.
	 * @param {Sums} sums
	 * @param {number} branch
	 */
	waitsBelow(sums, branch) {
		let count = 0, peak = 0;

		for (let i = branch; this.data.has_waits && i < this.end[branch]; i++) {
			count += sums.count[i];
			peak = Math.max(peak, sums.peak[i]);
		}
		return { count, peak };
	}

	/**
	 * A recursive function counts once for each stack. As in "opreport -l", a wait is the own time
	 * of the function above its [sleep] or [runnable].
	 * @param {Sums} branches
	 */
	byFunction(branches) {
		const sums = emptySums(this.names.length), countedUntil = new Int32Array(this.names.length);

		for (let i = 1; i < this.fn.length; i++) {
			const fn = this.fn[i];

			sums.self[this.image(fn).kind === 'mark' ? this.fn[this.parent[i]] : fn] += branches.self[i];
			if (i < countedUntil[fn])
				continue;

			const { count, peak } = this.waitsBelow(branches, i);

			sums.total[fn] += branches.total[i];
			sums.count[fn] += count;
			sums.peak[fn] = Math.max(sums.peak[fn], peak);
			countedUntil[fn] = this.end[i];
		}
		return sums;
	}

	/**
	 * The total value of the stacks that contain a marked function.
	 * @param {Uint8Array} marked
	 */
	covered(marked) {
		let sum = 0;

		for (let i = 1; i < this.fn.length; i = marked[this.fn[i]] ? this.end[i] : i + 1)
			sum += marked[this.fn[i]] ? this.scope[0].total[i] : 0;
		return sum;
	}

	/**
	 * The callers or the callees of a function, largest first.
	 * @param {number} fn
	 * @param {boolean} callers
	 */
	neighbours(fn, callers) {
		/** @type {Map<number, {fn: number, value: number, old: number, countedUntil: number}>} */
		const sums = new Map(), pairs = this.pairs;
		const sumOf = (/** @type {number} */ other) => {
			const sum = sums.get(other) || { fn: other, value: 0, old: 0, countedUntil: 0 };

			sums.set(other, sum);
			return sum;
		};

		for (let i = 1; i < this.fn.length; i++) {
			const above = this.fn[this.parent[i]], other = callers ? above : this.fn[i];
			const sum = (callers ? this.fn[i] : above) === fn && other >= 0 && sumOf(other);

			if (sum && i >= sum.countedUntil) {
				sum.value += this.scope[0].total[i];
				sum.old += this.scope[1].total[i];
				sum.countedUntil = this.end[i];
			}
		}
		for (let i = 0; i < pairs.length; i += 4)
			if (pairs[i + Number(callers)] === fn && pairs[i + 2] === this.event)
				sumOf(pairs[i + Number(!callers)]).value += pairs[i + 3];
		return [...sums.values()].filter(sum => sum.value || sum.old).sort((a, b) => b.value - a.value || b.old - a.old);
	}

	/** @param {number} value */
	share(value, side = 0) {
		return this.whole[side] ? value / this.whole[side] : 0;
	}

	/**
	 * The change of a share in percentage points, and whether it is within sampling noise. The
	 * test is the same as in libop/query/compare.c.
	 * @param {number} value
	 * @param {number} old
	 * @returns {Change}
	 */
	change(value, old) {
		const [n, nOld] = [this.data, this.data.old || this.data].map((profile, side) => {
			const event = profile.events[this.event];

			return Math.max(1, event.observations * this.whole[side] / (event.total || 1));
		});
		const now = this.share(value), before = this.share(old, 1);
		const pooled = (now * n + before * nOld) / (n + nOld);
		const error = Math.sqrt(Math.abs(pooled * (1 - pooled)) * (1 / n + 1 / nOld));

		return { points: 100 * (now - before), noise: Math.abs(now - before) <= 3 * error };
	}
}
