// SPDX-License-Identifier: GPL-2.0-or-later
// All that is drawn from the stacks in view: the flame graph, the search, the table and the details.
/* global Frame, Flame, Load, flameChart, search, byId, counted, duration, amount, showTooltip, describeBox */
/* global showFunctions, showDetails, showCode, makeOneStop */
/* exported Graph */

// A match that is narrower than this many pixels is zoomed to.
const MATCH_WIDTH_MIN = 6;

class Graph {
	/**
	 * @param {FileSource|ServerSource} source
	 * @param {(change: ViewChange, addToHistory?: boolean) => void} navigate
	 */
	constructor(source, navigate) {
		this.source = source;
		this.navigate = navigate;
		this.table = byId('functions', HTMLTableElement);
		/** @type {Map<string, unknown[]>} */
		this.lastInputs = new Map();
		/** @type {?Frame} */
		this.root = null;
		/** @type {?{marked: Uint8Array, problem: string}} */
		this.found = null;
		/** @type {?Frame[]} */
		this.matches = null;
		this.hottest = this.match = -1;
		this.flame = new Flame(byId('flame', HTMLCanvasElement), byId('scroller', HTMLElement), {
			hover: (box, x, y) => showTooltip(describeBox(box), x, y),
			select: frame => this.select(frame.model, frame.fn),
			zoom: frame => this.zoom(frame, true),
		});
	}

	/**
	 * @param {Model} model
	 * @param {number} fn
	 */
	select(model, fn) {
		this.navigate({ fn: fn < 0 ? null : model.id(fn) }, false);
	}

	/**
	 * In a flame chart, that is to the frame's time.
	 * @param {Frame} frame
	 * @param {boolean} addToHistory
	 */
	zoom(frame, addToHistory) {
		const { model, span } = frame, { first_ms: first, step_ms: step } = model.data;
		const fn = frame.fn < 0 ? null : model.id(frame.fn);
		/** @type {?Span} */
		const range = span && [first + Math.floor((span[0] - first) / step) * step, first + Math.ceil((span[1] - first) / step) * step];

		this.navigate(range ? { range, shown: range, live: null, fn } : { zoom: frame.path.join('.'), fn }, addToHistory);
	}

	/** @param {number} direction 1 for the next narrower match, and -1 for the one before. */
	jump(direction) {
		const { root, found, flame } = this;

		this.matches = this.matches || (root && found && found.marked.includes(1) ? root.matches(found.marked) : []);
		if (!this.matches.length)
			return;
		this.match = (Math.max(this.match, direction < 0 ? 0 : -1) + direction + this.matches.length) % this.matches.length;

		const frame = this.matches[this.match], isLegible = () => (flame.boxOf(frame) || { width: 0 }).width >= MATCH_WIDTH_MIN;

		if (!isLegible() && !frame.span)
			this.navigate({ zoom: null }, false);
		if (!isLegible() && !frame.span)
			this.zoom(frame, false);
		flame.moveTo(frame);
	}

	/**
	 * Runs a function only if its inputs have changed since the last call for this part of the page.
	 * @param {string} part
	 * @param {unknown[]} inputs
	 * @param {() => void} draw
	 */
	ifChanged(part, inputs, draw) {
		const last = this.lastInputs.get(part);

		this.lastInputs.set(part, inputs);
		if (!last || inputs.some((input, i) => input !== last[i]))
			draw();
	}

	clear() {
		this.lastInputs.clear();
		this.root = this.found = this.matches = null;
		this.table.replaceChildren();
		byId('details', HTMLElement).replaceChildren();
		byId('scope', HTMLElement).textContent = '';
		this.flame.show(null, null, -1);
	}

	/**
	 * @param {Model} model
	 * @param {View} view
	 * @param {?Span} all
	 */
	makeRoot(model, view, all) {
		const span = view.range || view.shown || all;

		return view.chart && span && model.data.step_ms ?
			flameChart(model, view.filter, span, new Load(model.data).unitMs(model.event)) : Frame.root(model, view.inverted);
	}

	/**
	 * @param {Model} model
	 * @param {Frame} zoomed
	 */
	status(model, zoomed) {
		const { found, matches, match } = this, [now, before] = model.whole;

		if (!found)
			return counted(now, model.unit) + (model.compared ? `; before, ${before.toLocaleString('en')}` : '');
		return found.problem || `matched ${amount(model, model.covered(found.marked))}${zoomed.parent ? ' within the zoom' : ''}` +
			(matches && matches.length ? `; frame ${match + 1} of ${matches.length}` : '');
	}

	/**
	 * @param {Model} model
	 * @param {Frame} zoomed
	 */
	static caption(model, zoomed) {
		if (zoomed.span)
			return `Time runs from left to right, but within each ${duration(model.data.step_ms)} the order is not known` +
				(model.data.step_ms > model.data.tick_ms ? '.' : model.data.tick_ms > 1 ? '; record with --tick=1ms for more.' : '.');
		return zoomed.parent ? `The table has only the stacks through the zoomed frame, ${model.name(zoomed.fn)}. Shares are still of all.` : '';
	}

	/**
	 * @param {Model} model
	 * @param {number} sort
	 */
	showTable(model, sort) {
		this.hottest = showFunctions(this.table, model, { sort, marked: this.found && this.found.marked }, {
			select: fn => {
				this.select(model, fn);
				this.flame.reveal(box => box.frame.fn === fn && !box.narrow);
			},
			sort: (next, column) => {
				this.navigate({ sort: next }, false);
				this.table.querySelectorAll('button')[column].focus();
			},
		});
	}

	/**
	 * Returns what the status line should say.
	 * @param {Model} model
	 * @param {number} event
	 * @param {View} view
	 * @param {?Span} all The whole history.
	 */
	show(model, event, view, all) {
		const { filter, range, old } = view, picked = JSON.stringify([event, filter, range, old]);
		const asked = model.find(view.fn), sort = view.sort || (model.data.old || old ? 2 : 1);
		let searched = false;

		this.ifChanged('model', [model, picked], () => model.select({ event, filter, range, old }));
		this.ifChanged('root', [model, picked, view.inverted, view.chart, `${view.shown}`], () => { this.root = this.makeRoot(model, view, all); });

		const root = /** @type {Frame} */ (this.root), zoomed = root.span ? root : root.follow(view.zoom);

		this.ifChanged('scope', [zoomed], () => model.narrow(zoomed.scope));
		this.ifChanged('search', [model, view.search], () => {
			this.found = view.search ? search(model.names, view.search) : null;
			searched = true;
		});
		this.ifChanged('matches', [root, this.found], () => Object.assign(this, { matches: null, match: -1 }));
		this.ifChanged('table', [zoomed, this.found, sort], () => this.showTable(model, sort));

		const selected = asked < 0 ? this.hottest : asked;
		const code = selected < 0 ? null : this.source.code(view, model, selected);

		for (const row of this.table.tBodies[0].rows) {
			row.ariaSelected = String(row.dataset.fn === String(selected));
			if (row.dataset.fn === String(selected) && !this.table.matches(':focus-within'))
				makeOneStop(row);
		}
		this.ifChanged('details', [zoomed, selected], () => showDetails(model, selected, fn => this.select(model, fn)));
		this.ifChanged('code', [zoomed, selected, code && (code.source || code.message)], () => code && showCode(model, code, this.source.codeScope));
		byId('scope', HTMLElement).textContent = Graph.caption(model, zoomed);
		this.flame.show(zoomed, this.found && this.found.marked, asked);
		if (searched)
			this.flame.reveal(box => this.flame.isMarked(box));
		return this.status(model, zoomed);
	}
}
