// SPDX-License-Identifier: GPL-2.0-or-later
// The boxes of the flame graph, from the top down or inverted.
/* exported Frame */

const MATCHES_MAX = 200;

// A box's children are computed lazily, when it is first drawn.
class Frame {
	/**
	 * @param {Model} model
	 * @param {boolean} inverted
	 */
	static root(model, inverted) {
		const root = new Frame(model, null, -1), [now, old] = model.selected;

		[root.value, root.old] = model.whole;
		if (inverted) {
			root.stacks = [];
			for (let i = 1; i < model.fn.length; i++)
				if (now.self[i] || old.self[i] || now.count[i])
					root.stacks.push(i, i);
		}
		return root;
	}

	/**
	 * @param {Model} model
	 * @param {?Frame} parent
	 * @param {number} fn
	 */
	constructor(model, parent, fn) {
		this.model = model;
		this.parent = parent;
		this.fn = fn;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		this.value = this.old = this.branch = 0;
		/** @type {?number[]} If inverted, pairs: a sampled branch, and its ancestor to visit next, or 0. */
		this.stacks = null;
		/** @type {?Span} In a flame chart, when it ran. */
		this.span = null;
		/** @type {?Frame[]} */
		this.cachedChildren = null;
	}

	// In a comparison the width is the sum of both shares, so that vanished frames are visible.
	get width() {
		return this.span ? this.span[1] - this.span[0] : this.model.share(this.value) + this.model.share(this.old, 1);
	}

	/** @returns {Frame[]} */
	get children() {
		if (!this.cachedChildren)
			this.cachedChildren = (this.stacks ? this.callers(this.stacks) : this.callees())
				.filter(frame => frame.width).sort((a, b) => b.width - a.width);
		return this.cachedChildren;
	}

	/** @returns {Frame[]} */
	callees() {
		const { fn, end, selected: [now, old] } = this.model, children = [];

		for (let i = this.branch + 1; i < end[this.branch]; i = end[i])
			if (now.total[i] || old.total[i])
				children.push(Object.assign(new Frame(this.model, this, fn[i]),
					{ branch: i, value: now.total[i], old: old.total[i] }));
		return children;
	}

	/**
	 * @param {number[]} stacks
	 * @returns {Frame[]}
	 */
	callers(stacks) {
		const { fn, parent, selected: [now, old] } = this.model;
		/** @type {Map<number, Frame & {stacks: number[]}>} */
		const children = new Map();

		for (let i = 0; i < stacks.length; i += 2) {
			const leaf = stacks[i], at = stacks[i + 1];

			if (!at)
				continue;

			const child = children.get(fn[at]) ||
				Object.assign(new Frame(this.model, this, fn[at]), { stacks: /** @type {number[]} */ ([]) });

			children.set(fn[at], child);
			child.value += now.self[leaf];
			child.old += old.self[leaf];
			child.stacks.push(leaf, parent[at]);
		}
		return [...children.values()];
	}

	// By branch, whether the stack that ends there passes through this frame; null for the root.
	get scope() {
		const { stacks, model } = this, scope = this.parent && new Uint8Array(model.fn.length);

		if (scope && !stacks)
			scope.fill(1, this.branch, model.end[this.branch]);
		for (let i = 0; scope && stacks && i < stacks.length; i += 2)
			scope[stacks[i]] = 1;
		return scope;
	}

	// The count of its waits, and the longest in microseconds.
	get waits() {
		const { stacks, model } = this, [now] = model.selected, waits = { count: 0, peak: 0 };

		for (let i = 0; stacks && i < stacks.length; i += 2) {
			waits.count += now.count[stacks[i]];
			waits.peak = Math.max(waits.peak, now.peak[stacks[i]]);
		}
		return stacks || this.span ? waits : model.waitsBelow(now, this.branch);
	}

	// The IDs of its functions, from the root down.
	get path() {
		const path = [];

		for (let frame = /** @type {Frame} */ (this); frame.parent; frame = frame.parent)
			path.push(this.model.id(frame.fn));
		return path.reverse();
	}

	/**
	 * Returns the descendant at a path, or the deepest one on it that has samples.
	 * @param {string[]} path
	 * @returns {Frame}
	 */
	follow(path) {
		let frame = /** @type {Frame} */ (this);

		for (const id of path) {
			const child = frame.children.find(candidate => this.model.id(candidate.fn) === id);

			if (!child)
				break;
			frame = child;
		}
		return frame;
	}

	/**
	 * The widest of the outermost frames that are marked. Narrow ones are looked for only if there
	 * are no others, because an inverted tree can be far larger than the profile.
	 * @param {Uint8Array} marked
	 * @returns {Frame[]}
	 */
	matches(marked) {
		/** @type {Frame[]} */
		const found = [];

		for (let least = this.width / 1e3; !found.length && least > this.width / 1e10; least /= 30) {
			const pending = [/** @type {Frame} */ (this)];

			for (const frame of pending)
				for (const child of frame.children)
					if (child.width >= least)
						(marked[child.fn] ? found : pending).push(child);
		}
		return found.sort((a, b) => b.width - a.width).slice(0, MATCHES_MAX);
	}
}
