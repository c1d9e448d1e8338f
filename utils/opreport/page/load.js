// SPDX-License-Identifier: GPL-2.0-or-later
// An overview's load, summed into the bars of the timeline and of the threads' tracks.
/* global unpack, unpackStep, groupFilter */
/* exported Load */

const BARS_MAX = 600;

/**
 * @typedef {object} Layer The groups that have one key.
 * @property {Group} group The first of them.
 * @property {Float64Array} values By bar.
 * @property {Float64Array} ms By bar, the time on a CPU or waiting; 0 if the event does not tell.
 * @property {number} total
 *
 * @typedef {{from: number, step: number, n: number}} Bars
 */

class Load {
	/** @param {Overview} data */
	constructor(data) {
		const { first_ms: first, step_ms: step } = data.load, cells = unpack(data.load.cells);
		let last = first;

		// From here on, a cell starts with its group and its time.
		for (let i = 0, group = 0, bin = 0; i < cells.length; i += 4) {
			cells[i] = group += cells[i];
			bin += unpackStep(cells[i + 1]);
			cells[i + 1] = first + bin * step;
			last = Math.max(last, cells[i + 1]);
		}
		this.data = data;
		this.cells = cells;
		/** @type {?Span} It is null if the samples have no times. */
		this.span = step ? [first, last + step] : null;
	}

	/**
	 * Bars of whole bins that cover a span.
	 * @param {Span} span
	 * @returns {Bars}
	 */
	bars([start, end]) {
		const { first_ms: first, step_ms: bin } = this.data.load;
		const step = bin ? bin * Math.ceil((end - start) / bin / BARS_MAX) : end - start;
		const from = bin ? first + Math.floor((start - first) / bin) * bin : start;

		return { from, step, n: Math.ceil((end - from) / step) };
	}

	/**
	 * Sums the groups of an event that pass a filter, by a key.
	 * @template Key
	 * @param {Bars} bars
	 * @param {number} event
	 * @param {Filter} filter
	 * @param {(group: Group) => Key} keyOf
	 */
	layers({ from, step, n }, event, filter, keyOf) {
		const { cells, data: { groups } } = this, passes = groupFilter(filter);
		const keys = groups.map(group => group.event === event && passes(group) ? keyOf(group) : null);
		/** @type {Map<Key, Layer>} */
		const layers = new Map();

		for (let i = 0; i < cells.length; i += 4) {
			const key = keys[cells[i]], bar = Math.floor((cells[i + 1] - from) / step);

			if (key === null || bar < 0 || bar >= n)
				continue;

			const layer = layers.get(key) ||
				{ group: groups[cells[i]], values: new Float64Array(n), ms: new Float64Array(n), total: 0 };

			layers.set(key, layer);
			layer.values[bar] += cells[i + 2];
			layer.ms[bar] += cells[i + 3] / 1000;
			layer.total += cells[i + 2];
		}
		return layers;
	}

	/**
	 * The time that a value of 1 stands for, on average; 0 if the event does not measure time.
	 * @param {number} event
	 */
	unitMs(event) {
		const { cells, data: { groups } } = this;
		let value = 0, us = 0;

		for (let i = 0; i < cells.length; i += 4) {
			if (groups[cells[i]].event === event) {
				value += cells[i + 2];
				us += cells[i + 3];
			}
		}
		return value && us / value / 1000;
	}
}
