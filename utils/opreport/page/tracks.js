// SPDX-License-Identifier: GPL-2.0-or-later
// A track for each thread, which shows when it ran, waited for a CPU, and slept.
/* global Strip, element, byId, percent, spanText, stateColour, showTooltip, swatch */
/* exported Tracks */

const TRACKS_MAX = 64;
const STATES = ['running', 'asleep', 'runnable'], BOTTOM_UP = [0, 2, 1];

/**
 * @typedef {object} Thread
 * @property {number} tid
 * @property {string} name The one that it had for longest, if it was renamed.
 * @property {Map<string, number>} names The total under each name.
 * @property {Float64Array[]} states By state and bar, milliseconds; or values, if the event has no time.
 * @property {number} busy
 *
 * @typedef {{row: HTMLElement, label: HTMLElement, strip: Strip, thread: Thread}} Track
 */

class Tracks {
	/** @param {(tid: number, span: ?Span) => void} choose Gets a span if one was dragged out. */
	constructor(choose) {
		this.choose = choose;
		this.list = byId('tracks', HTMLElement);
		/** @type {Map<number, Track>} */
		this.tracks = new Map();
		/** @type {Thread[]} The busiest first. */
		this.threads = [];
		this.timed = true;
	}

	/**
	 * @param {number} tid
	 * @param {number} bar
	 */
	describe(tid, bar) {
		const track = this.tracks.get(tid);

		if (!track || bar < 0)
			return [];

		const { from, step } = track.strip.shown.bars, { name, states } = track.thread;

		return [
			element('b', {}, `${name} (${tid})`),
			element('div', { className: 'faint' }, spanText([from + bar * step, from + (bar + 1) * step], false)),
			...BOTTOM_UP.filter(state => states[state][bar]).map(state => element('div', {}, swatch(stateColour(state)),
				this.timed ? `${STATES[state]} ${percent(Math.min(1, states[state][bar] / step))}` : `${states[state][bar]}`)),
		];
	}

	/**
	 * @param {Thread} thread
	 * @returns {Track}
	 */
	makeTrack(thread) {
		const { tid } = thread, canvas = element('canvas', {});
		const label = element('button', { onclick: () => this.choose(tid, null), title: 'Show this thread as a flame chart, or all again' });
		const strip = new Strip(canvas, {
			drag: span => this.choose(tid, span),
			click: () => this.choose(tid, null),
			hover: (bar, x, y) => showTooltip(this.describe(tid, bar), x, y),
		});

		return { row: element('div', { className: 'track' }, label, canvas), label, strip, thread };
	}

	/**
	 * @param {Load} load
	 * @param {Bars} bars
	 * @param {number} event
	 * @param {Filter} filter
	 */
	sum(load, bars, event, filter) {
		/** @type {Map<number, Thread>} */
		const threads = new Map();
		const layers = load.layers(bars, event, { ...filter, tid: undefined }, group => group.tid === undefined ? null : `${group.tid} ${group.state} ${group.thread}`);

		this.timed = load.unitMs(event) > 0;
		for (const { group: { tid = 0, thread: name = '', state }, values, ms, total } of layers.values()) {
			const thread = threads.get(tid) || { tid, name, names: new Map(), states: STATES.map(() => new Float64Array(bars.n)), busy: 0 };

			threads.set(tid, thread);
			thread.names.set(name, (thread.names.get(name) || 0) + total);
			if (thread.names.get(name) > thread.names.get(thread.name))
				thread.name = name;
			for (const [bar, value] of (this.timed ? ms : values).entries()) {
				thread.states[state][bar] += value;
				thread.busy += state ? 0 : value;
			}
		}
		this.threads = [...threads.values()].sort((a, b) => b.busy - a.busy || a.tid - b.tid);
	}

	/**
	 * @param {Load} load It is of wall time, if the session has that.
	 * @param {Bars} bars
	 * @param {View} view
	 */
	show(load, bars, view) {
		this.sum(load, bars, Math.max(0, load.data.event_ids.indexOf(view.choice.id)), view.filter);

		const shown = this.threads.filter((thread, rank) => rank < TRACKS_MAX || thread.tid === view.filter.tid);
		const tracks = shown.map(thread => Object.assign(this.tracks.get(thread.tid) || this.makeTrack(thread), { thread }));
		const rows = tracks.map(track => track.row), more = this.threads.length - shown.length;
		const states = BOTTOM_UP.filter(state => shown.some(thread => thread.states[state].some(Boolean)));

		this.tracks = new Map(tracks.map(track => [track.thread.tid, track]));
		// Rows that stay are left in place, since taking one out would take the focus from it.
		if (rows.length !== this.list.children.length || rows.some((row, i) => row !== this.list.children[i]))
			this.list.replaceChildren(...rows);
		byId('states', HTMLElement).replaceChildren(
			...states.map(state => element('span', {}, swatch(stateColour(state)), STATES[state])),
			element('span', {}, more ? `${more} more threads are left out; a filter finds them` : ''),
			element('span', {}, load.data.choices.some(({ measure }) => measure === 'wall') || states.length > 1 ? '' : 'record with --off-cpu to see waits'));
		for (const { label, strip, thread } of tracks) {
			label.textContent = `${thread.name} ${thread.tid}`;
			label.ariaPressed = String(thread.tid === view.filter.tid);
			strip.show({
				bars, range: view.range, old: null, peak: this.timed ? bars.step : undefined,
				layers: BOTTOM_UP.map(state => ({ colour: stateColour(state), heights: thread.states[state] })),
			});
		}
	}
}
