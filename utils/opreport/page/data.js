// SPDX-License-Identifier: GPL-2.0-or-later
// The data that data.c writes, and the few functions that every part of the page needs.
/* exported unpack, unpackStep, element, byId, percent, counted, duration, timeText, spanText */
/* exported baseName, FACETS, groupFilter */

/**
 * @typedef {[number, number]} Span From one time up to another, in milliseconds since 1970.
 * @typedef {'app'|'thread'|'unit'|'container'|'host'} Facet
 * @typedef {Partial<Record<Facet, string>> & {tid?: number}} Filter
 * @typedef {Filter & {state: number, event: number, side: number}} Group The state is 0 for
 *	running, 1 for asleep and 2 for runnable. Side 1 is the old one of a comparison.
 *
 * @typedef {object} About
 * @property {boolean} served
 * @property {string} selection The words and options of the command line that select samples.
 * @property {string} [old_side]
 * @property {string} [new_side]
 *
 * @typedef {object} Health
 * @property {number} samples
 * @property {number} lost
 * @property {number} stacks_complete
 * @property {number} stacks_truncated
 * @property {number} unnamed
 * @property {number} [cpu_ms]
 * @property {number} [unsampled_ms]
 * @property {{message: string, cure: ?string}[]} warnings
 *
 * @typedef {object} Recording
 * @property {string} host
 * @property {number} [hosts] How many there are, if several; `host` is then the first.
 * @property {string} source
 * @property {string} command
 * @property {number} start_ms
 * @property {number} end_ms
 * @property {{name: string, unit: string, total: number, observations: number}[]} events
 * @property {Health} health
 *
 * @typedef {{id: string, measure: string}} Choice An event, and the query that has it.
 *
 * @typedef {object} OverviewMembers
 * @property {Recording} [old]
 * @property {string} measure
 * @property {string[]} event_ids
 * @property {Choice[]} choices
 * @property {boolean} has_threads
 * @property {boolean} live
 * @property {number} tick_ms
 * @property {Group[]} groups
 * @property {{first_ms: number, step_ms: number, cells: string}} load Each cell is the steps to its
 *	group and its bin, its value, and its microseconds.
 * @typedef {Recording & OverviewMembers} Overview
 *
 * @typedef {[string, string, ...number[]]} Line A label, a text, and a value for each event.
 * @typedef {{function?: number, source?: Line[], assembly?: Line[], message?: string, cure?: ?string}} Code
 *
 * @typedef {object} ProfileMembers
 * @property {string} branches
 * @property {string} pairs
 * @property {string[]} names
 * @property {string} ids
 * @property {string} image_of
 * @property {{name: string, kind: string}[]} images
 * @property {Code[]} [code]
 * @property {number} first_ms
 * @property {number} step_ms It is 0 if the cells have no times.
 * @property {boolean} has_waits
 * @property {string} cells Runs: the step to a branch, a group, and a number of cells. Each cell is
 *	the step to its bin and a value, and with waits their count and the longest.
 * @typedef {Overview & ProfileMembers} Profile
 *
 * @typedef {{message: string, cure: ?string, is_empty: boolean}} Failure
 */

/** @type {Facet[]} */
const FACETS = ['app', 'thread', 'unit', 'container', 'host'];
const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_';

/**
 * Decodes a string of numbers, as packed.h describes them.
 * @param {string} text
 */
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

/** @param {number} packed A difference, with its sign in the lowest bit. */
function unpackStep(packed) {
	return packed % 2 ? -(packed + 1) / 2 : packed / 2;
}

/** @param {string} path */
function baseName(path) {
	return path.slice(path.lastIndexOf('/') + 1);
}

/**
 * The same rule as in libop/query/facets.c: an application without a slash is a base name.
 * @param {Filter} filter
 * @returns {(group: Group) => boolean}
 */
function groupFilter(filter) {
	const byBaseName = !(filter.app || '').includes('/');

	return group => (filter.tid === undefined || filter.tid === group.tid) && FACETS.every(facet => {
		const name = group[facet] || '';

		return !filter[facet] || filter[facet] === (facet === 'app' && byBaseName ? baseName(name) : name);
	});
}

/**
 * Names come from the profiled programs, so they are only ever inserted as text, never as HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node|string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, properties, ...children) {
	const made = Object.assign(document.createElement(tag), properties);

	made.append(...children);
	return made;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 * @returns {Kind}
 */
function byId(id, kind) {
	const found = document.getElementById(id);

	if (!(found instanceof kind))
		throw new Error(`the page has no #${id}`);
	return found;
}

/** @param {number} share */
function percent(share) {
	return `${(100 * share).toFixed(2)}%`;
}

/**
 * @param {number} n
 * @param {string} plural
 */
function counted(n, plural) {
	return `${n.toLocaleString('en')} ${n === 1 ? plural.slice(0, -1) : plural}`;
}

/** @param {number} ms */
function duration(ms) {
	/** @type {[number, string][]} */
	const units = [[2 * 864e5, 'd'], [2 * 36e5, 'h'], [2 * 6e4, 'min']];
	const [twice, unit] = units.find(([least]) => ms >= least) || (ms >= 1e3 ? [2e3, 's'] : ms >= 1 ? [2, 'ms'] : [2e-3, 'µs']);

	return `${Number((2 * ms / twice).toPrecision(3))} ${unit}`;
}

/**
 * A local time, in the form that since: and until: take.
 * @param {number} ms
 * @param {boolean} withDate
 */
function timeText(ms, withDate) {
	const date = new Date(ms), fraction = (ms % 1000 / 1000).toFixed(3).replace(/^0|\.?0*$/g, '');

	return (withDate ? date.toLocaleString('sv') : date.toLocaleTimeString('sv')) + fraction;
}

/**
 * @param {Span} span
 * @param {boolean} withDate
 */
function spanText([from, to], withDate) {
	const sameDay = new Date(from).toDateString() === new Date(to).toDateString();

	return `${timeText(from, withDate || !sameDay)} to ${timeText(to, !sameDay)}`;
}
