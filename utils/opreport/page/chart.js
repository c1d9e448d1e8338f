// SPDX-License-Identifier: GPL-2.0-or-later
// The flame chart: one thread's stacks from left to right in time.
/* global Frame */
/* exported flameChart */

/**
 * @param {Model} model
 * @param {number} branch
 */
function pathTo(model, branch) {
	const path = [];

	for (let at = branch; at; at = model.parent[at])
		path.push(at);
	return path.reverse();
}

/**
 * The order within a bin is not known. So its stacks are turned round until the one that is most
 * like the open frames comes first, which lets those go on.
 * @param {Model} model
 * @param {[number, number][]} stacks Pairs of a branch and a value.
 * @param {Frame[]} open
 */
function orderStacks(model, stacks, open) {
	stacks.sort((a, b) => a[0] - b[0]);
	for (let depth = open.length - 1; depth > 0; depth--) {
		const { branch } = open[depth], first = stacks.findIndex(([leaf]) => leaf >= branch && leaf < model.end[branch]);

		if (first >= 0)
			return [...stacks.slice(first), ...stacks.slice(0, first)];
	}
	return stacks;
}

/**
 * Returns the root of the chart. Each frame's width is the time that its samples stand for.
 * @param {Model} model
 * @param {Filter} filter
 * @param {Span} span
 * @param {number} unitMs The time of a value of 1; 0 if the event does not measure time.
 */
function flameChart(model, filter, span, unitMs) {
	/** @type {Map<number, [number, number][]>} */
	const bins = new Map(), step = model.data.step_ms;
	const root = Object.assign(new Frame(model, null, -1), { span, cachedChildren: /** @type {Frame[]} */ ([]) });
	/** @type {(Frame & {span: Span, cachedChildren: Frame[]})[]} */
	const open = [root];
	// A thread that never paused still has ticks without a sample, if they are about a period long.
	const gapMax = Math.max(step / 50, 1.05 * (model.data.events[model.event].unit === 'samples' ? unitMs : 1));
	let end = -Infinity;

	model.eachCell(model.event, filter, (branch, side, time, at) => {
		if (side || !model.cells[at] || time + step <= span[0] || time >= span[1])
			return;

		const stacks = bins.get(time) || [];

		bins.set(time, stacks);
		stacks.push([branch, model.cells[at]]);
	});
	for (const [time, stacks] of [...bins].sort((a, b) => a[0] - b[0])) {
		const scale = Math.min(unitMs || Infinity, step / stacks.reduce((sum, [, value]) => sum + value, 0));
		let start = time;

		if (time - end > gapMax)
			open.length = 1;
		for (const [leaf, value] of orderStacks(model, stacks, open)) {
			const path = pathTo(model, leaf);

			end = start + value * scale;
			root.value += value;
			path.forEach((branch, above) => {
				if (!open[above + 1] || open[above + 1].branch !== branch) {
					const frame = Object.assign(new Frame(model, open[above], model.fn[branch]),
						{ branch, span: /** @type {Span} */ ([start, end]), cachedChildren: /** @type {Frame[]} */ ([]) });

					open[above].cachedChildren.push(frame);
					open.splice(above + 1, Infinity, frame);
				}
				open[above + 1].span[1] = end;
				open[above + 1].value += value;
			});
			open.length = path.length + 1;
			start = end;
		}
	}
	return root;
}
