// SPDX-License-Identifier: GPL-2.0-or-later
// The load by application over the time in view, and above it the whole history once that is more.
/* global Strip, element, byId, counted, duration, timeText, spanText, baseName, layerColour */
/* global showTooltip, swatch */
/* exported Timeline */

const APPS_COLOURED = 8;

/**
 * @typedef {object} TimelineEvents
 * @property {(span: Span) => void} zoom
 * @property {(span: Span) => void} select
 * @property {(span: Span) => void} compare
 *
 * @typedef {object} LoadView
 * @property {Load} load
 * @property {Bars} bars
 * @property {number} event
 * @property {Layer[]} apps The largest first.
 */

class Timeline {
	/** @param {TimelineEvents} on */
	constructor(on) {
		/** @type {Map<Strip, LoadView>} */
		this.views = new Map();
		/** @type {string[]} Applications keep their colours, whatever is in view. */
		this.ranks = [];
		this.comparing = false;
		/** @type {Strip} */
		this.whole = new Strip(byId('history', HTMLCanvasElement), {
			drag: (span, withShift) => (withShift || this.comparing ? on.compare : on.zoom)(span),
			hover: (bar, x, y) => showTooltip(this.describe(this.whole, bar), x, y),
		});
		/** @type {Strip} */
		this.near = new Strip(byId('timeline', HTMLCanvasElement), {
			drag: (span, withShift) => (withShift ? on.compare : on.zoom)(span),
			hover: (bar, x, y) => showTooltip(this.describe(this.near, bar), x, y),
			step: on.select,
		});
	}

	/** @param {Layer} app */
	colour({ group }) {
		return layerColour(this.ranks.indexOf(group.app || ''));
	}

	/**
	 * @param {Strip} strip
	 * @param {number} bar
	 */
	describe(strip, bar) {
		const view = this.views.get(strip);

		if (!view || bar < 0)
			return [];

		const { bars: { from, step }, load, event } = view;
		const apps = view.apps.filter(app => app.values[bar]).sort((a, b) => b.values[bar] - a.values[bar]);
		const figures = (/** @type {Layer[]} */ some) => {
			const ms = some.reduce((sum, app) => sum + app.ms[bar], 0);
			const value = some.reduce((sum, app) => sum + app.values[bar], 0);

			return counted(value, event < 0 ? 'samples' : load.data.events[event].unit) + (ms ? `, load ${(ms / step).toFixed(2)}` : '');
		};
		const rest = apps.slice(APPS_COLOURED);

		return [
			element('b', {}, spanText([from + bar * step, from + (bar + 1) * step], true)),
			element('div', { className: 'faint' }, figures(apps)),
			...apps.slice(0, APPS_COLOURED).map(app =>
				element('div', {}, swatch(this.colour(app)), `${baseName(app.group.app || '')}: ${figures([app])}`)),
			...rest.length ? [element('div', {}, `${rest.length} more: ${figures(rest)}`)] : [],
		];
	}

	/**
	 * @param {Load} load
	 * @param {Span} span
	 * @param {View} view
	 * @returns {LoadView}
	 */
	static sum(load, span, view) {
		const bars = load.bars(span), event = load.data.event_ids.indexOf(view.choice.id);
		const apps = [...load.layers(bars, event, { ...view.filter, tid: undefined }, group => group.app).values()];

		return { load, bars, event, apps: apps.sort((a, b) => b.total - a.total) };
	}

	/**
	 * @param {Strip} strip
	 * @param {LoadView} sums
	 * @param {View} view
	 */
	draw(strip, sums, { range, old }) {
		const coloured = sums.apps.filter(app => this.ranks.includes(app.group.app || '')), rest = new Float64Array(sums.bars.n);

		for (const app of sums.apps.filter(other => !coloured.includes(other)))
			app.values.forEach((value, bar) => { rest[bar] += value; });
		this.views.set(strip, sums);
		strip.show({
			bars: sums.bars, range, old,
			layers: [...coloured.map(app => ({ colour: this.colour(app), heights: app.values })), { colour: layerColour(-1), heights: rest }],
		});
		return coloured;
	}

	/**
	 * Returns the bars of the time in view.
	 * @param {Load} whole
	 * @param {Span} all
	 * @param {Load} near It covers the time in view, as finely as is known so far.
	 * @param {View} view
	 */
	show(whole, all, near, view) {
		const history = Timeline.sum(whole, all, view), inView = view.shown ? Timeline.sum(near, view.shown, view) : history;
		const { from, step, n } = inView.bars, dated = all[1] - all[0] > 12 * 36e5;
		const leaders = [...history.apps.slice(0, APPS_COLOURED - 3), ...inView.apps, ...history.apps];

		this.ranks = [...new Set(leaders.map(app => app.group.app || ''))].slice(0, APPS_COLOURED);
		this.comparing = Boolean(view.old);
		this.whole.canvas.hidden = !view.shown;
		if (view.shown)
			this.draw(this.whole, history, view);
		byId('apps', HTMLElement).replaceChildren(...this.draw(this.near, inView, view).map(app =>
			element('span', { title: app.group.app }, swatch(this.colour(app)), baseName(app.group.app || ''))));
		byId('from', HTMLElement).textContent = timeText(from, dated);
		byId('to', HTMLElement).textContent = timeText(from + n * step, dated);
		byId('range', HTMLElement).textContent = view.range ?
			`${spanText(view.range, dated)} (${duration(view.range[1] - view.range[0])})` : `drag to zoom in; a bar is ${duration(step)}`;
		return inView.bars;
	}
}
