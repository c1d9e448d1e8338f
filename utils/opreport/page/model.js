// SPDX-License-Identifier: GPL-2.0-or-later
// The profile, and sums over it. html.c writes the data that this decodes.
/* exported Model, Frame */

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_';

// Decodes a string of numbers. Each character holds five bits, lowest first, and a sixth bit that
// is set if the number continues.
function unpack(text) {
	const valueOf = new Uint8Array(128), numbers = new Float64Array(text.length);
	let n = 0, scale = 1;

	[...DIGITS].forEach((digit, value) => { valueOf[digit.charCodeAt(0)] = value; });
	for (let i = 0; i < text.length; i++) {
		const digit = valueOf[text.charCodeAt(i)];

		numbers[n] += (digit & 31) * scale;
		scale = digit & 32 ? scale * 32 : 1;
		n += digit & 32 ? 0 : 1;
	}
	return numbers.subarray(0, n);
}

// The call tree, as arrays indexed by branch (a node of the tree). Branches are in preorder: 0 is
// the root, and the subtree of i runs up to end[i]. In a comparison, side 0 is the new profile and
// side 1 the old.
class Model {
	constructor(data) {
		const packed = unpack(data.branches), n = packed.length / 2 + 1;

		this.data = data;
		this.names = data.names;
		this.imageOf = unpack(data.image_of);
		this.samples = unpack(data.samples);
		this.pairs = unpack(data.pairs);
		this.sides = data.old ? [0, 1] : [0];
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
		this.bins = 1;
		for (let i = 2; i < this.samples.length; i += 4)
			this.bins = Math.max(this.bins, this.samples[i] + 1);
	}

	image(fn) {
		return fn < 0 ? { name: '', kind: 'thread' } : this.data.images[this.imageOf[fn]];
	}

	name(fn) {
		return fn < 0 ? 'all' : this.names[fn];
	}

	// Sums the samples of one event, for one application or all. The time range, given as its
	// first and last bin, applies only to the new side.
	select(event, app, range) {
		const { samples, parent } = this, groups = this.data.groups;
		const wanted = groups.map(group => group.event === event && (!app || group.app === app));

		this.event = event;
		this.self = [0, 1].map(() => new Float64Array(parent.length));
		this.load = new Float64Array(this.bins);
		for (let i = 0, branch = 1; i < samples.length; i += 4) {
			const group = samples[i + 1], bin = samples[i + 2], side = groups[group].side;

			branch += samples[i];
			if (!wanted[group])
				continue;
			this.load[bin] += side ? 0 : samples[i + 3];
			if (side || !range || (bin >= range[0] && bin <= range[1]))
				this.self[side][branch] += samples[i + 3];
		}
		this.total = this.self.map(self => {
			const total = self.slice();

			for (let i = total.length - 1; i > 0; i--)
				total[parent[i]] += total[i];
			return total;
		});
		this.whole = this.total.map(total => total[0]);
		this.functions = this.sides.map(side => this.byFunction(side));
	}

	// Each function's self and inclusive values. A recursive function counts once for each
	// stack.
	byFunction(side) {
		const self = new Float64Array(this.names.length), total = self.slice();
		const countedUntil = new Int32Array(self.length);

		for (let i = 1; i < this.fn.length; i++) {
			const fn = this.fn[i];

			self[fn] += this.self[side][i];
			if (i >= countedUntil[fn]) {
				total[fn] += this.total[side][i];
				countedUntil[fn] = this.end[i];
			}
		}
		return { self, total };
	}

	// The total value of the stacks that contain a marked function.
	covered(marked) {
		let sum = 0;

		for (let i = 1; i < this.fn.length; i = marked[this.fn[i]] ? this.end[i] : i + 1)
			sum += marked[this.fn[i]] ? this.total[0][i] : 0;
		return sum;
	}

	// The callers or the callees of a function, as [function, value] pairs, largest first.
	neighbours(fn, callers) {
		const sums = new Map(), countedUntil = new Map(), pairs = this.pairs;
		const add = (other, value) => sums.set(other, (sums.get(other) || 0) + value);

		for (let i = 1; i < this.fn.length; i++) {
			const above = this.fn[this.parent[i]], other = callers ? above : this.fn[i];

			if ((callers ? this.fn[i] : above) === fn && other >= 0 && !(i < countedUntil.get(other))) {
				add(other, this.total[0][i]);
				countedUntil.set(other, this.end[i]);
			}
		}
		for (let i = 0; i < pairs.length; i += 4)
			if (pairs[i + Number(callers)] === fn && pairs[i + 2] === this.event)
				add(pairs[i + Number(!callers)], pairs[i + 3]);
		return [...sums].filter(sum => sum[1]).sort((a, b) => b[1] - a[1]);
	}

	share(value, side = 0) {
		return this.whole[side] ? value / this.whole[side] : 0;
	}

	// The change of a share in percentage points, and whether it is within sampling noise. The
	// test is the same as in libop/query/compare.c.
	change(value, old) {
		const [n, nOld] = [this.data, this.data.old].map((profile, side) => {
			const event = profile.events[this.event];

			return Math.max(1, event.observations * this.whole[side] / event.total);
		});
		const now = this.share(value), before = this.share(old, 1);
		const pooled = (now * n + before * nOld) / (n + nOld);
		const error = Math.sqrt(Math.abs(pooled * (1 - pooled)) * (1 / n + 1 / nOld));

		return { points: 100 * (now - before), noise: Math.abs(now - before) <= 3 * error };
	}
}

// A box of the flame graph. Its children are computed lazily, when the box is first drawn.
class Frame {
	static root(model, inverted) {
		const root = new Frame(model, null, -1);

		[root.value, root.old] = model.whole;
		if (inverted) {
			// Each stack is a pair: its sampled branch, and the ancestor to visit next.
			root.stacks = [];
			for (let i = 1; i < model.fn.length; i++)
				if (model.self[0][i] || model.self[1][i])
					root.stacks.push(i, i);
		}
		return root;
	}

	constructor(model, parent, fn) {
		Object.assign(this, { model, parent, fn, value: 0, old: 0, branch: 0, stacks: null, cachedChildren: null });
		this.depth = parent ? parent.depth + 1 : 0;
	}

	// In a comparison the width is the sum of both shares, so that vanished frames are visible.
	get width() {
		return this.model.share(this.value) + this.model.share(this.old, 1);
	}

	get children() {
		if (!this.cachedChildren)
			this.cachedChildren = (this.stacks ? this.callers() : this.callees())
				.sort((a, b) => b.width - a.width);
		return this.cachedChildren;
	}

	callees() {
		const { fn, end, total } = this.model, children = [];

		for (let i = this.branch + 1; i < end[this.branch]; i = end[i])
			if (total[0][i] || total[1][i])
				children.push(Object.assign(new Frame(this.model, this, fn[i]),
					{ branch: i, value: total[0][i], old: total[1][i] }));
		return children;
	}

	callers() {
		const { fn, parent, self } = this.model, children = new Map();

		for (let i = 0; i < this.stacks.length; i += 2) {
			const leaf = this.stacks[i], at = this.stacks[i + 1];

			if (!children.has(fn[at]))
				children.set(fn[at], Object.assign(new Frame(this.model, this, fn[at]), { stacks: [] }));

			const child = children.get(fn[at]);

			child.value += self[0][leaf];
			child.old += self[1][leaf];
			if (parent[at])
				child.stacks.push(leaf, parent[at]);
		}
		return [...children.values()];
	}

	get path() {
		const path = [];

		for (let frame = this; frame.parent; frame = frame.parent)
			path.push(frame.fn);
		return path.reverse();
	}

	// Returns the descendant at this path of functions, or the deepest one on it that has
	// samples.
	follow(path) {
		let frame = this;

		for (const fn of path) {
			const child = frame.children.find(candidate => candidate.fn === fn);

			if (!child)
				break;
			frame = child;
		}
		return frame;
	}
}
