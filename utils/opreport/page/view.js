// SPDX-License-Identifier: GPL-2.0-or-later
// What is in view. All of it is kept in the URL's fragment, so that a view can be sent to someone.
/* global FACETS */
/* exported readView, writeView */

/**
 * @typedef {object} View
 * @property {Choice} choice
 * @property {Choice[]} choices
 * @property {Filter} filter
 * @property {?Span} shown The time that the timeline is zoomed to.
 * @property {?Span} range The time that the graph is of.
 * @property {?Span} old The time that it is compared with.
 * @property {boolean} chart
 * @property {boolean} inverted
 * @property {number} live The length of the time that follows the daemon; 0 if none does.
 * @property {string} search
 * @property {string[]} zoom
 * @property {string} fn
 * @property {number} sort
 *
 * @typedef {Record<string, string|number|Span|null>} ViewChange
 */

const LAST_TIME_MS = 9e12;

/**
 * @param {?string} text
 * @returns {?Span}
 */
function parseSpan(text) {
	const [from, to] = (/^\d+\.\d+$/.test(text || '') && text || '').split('.').map(Number);

	return from < to && to < LAST_TIME_MS ? [from, to] : null;
}

/**
 * Whatever makes no sense in the fragment is taken as absent.
 * @param {Choice[]} choices
 * @returns {View}
 */
function readView(choices) {
	const state = new URLSearchParams(location.hash.slice(1)), text = (/** @type {string} */ key) => state.get(key) || '';
	/** @type {Filter} */
	const filter = Object.fromEntries(FACETS.filter(text).map(facet => [facet, text(facet)]));

	if (/^\d{1,10}$/.test(text('tid')))
		filter.tid = Number(text('tid'));
	return {
		choice: choices.find(({ id }) => id === text('event')) || choices[0] || { id: '', measure: 'asked' },
		choices, filter,
		shown: parseSpan(text('shown')),
		range: parseSpan(text('range')),
		old: parseSpan(text('old')),
		chart: state.has('chart') && filter.tid !== undefined,
		inverted: state.has('invert'),
		live: /^\d{1,12}$/.test(text('live')) ? Number(text('live')) : 0,
		search: text('search'),
		zoom: text('zoom').split('.').filter(Boolean),
		fn: text('fn'),
		sort: Math.trunc(Number(text('sort'))) || 0,
	};
}

/**
 * Sets these keys of the fragment, and removes those that are null or empty.
 * @param {ViewChange} change
 * @param {boolean} addToHistory
 */
function writeView(change, addToHistory) {
	const before = new URLSearchParams(location.hash.slice(1)), next = new URLSearchParams(before);

	for (const [key, value] of Object.entries(change)) {
		if (value === null || value === '')
			next.delete(key);
		else
			next.set(key, Array.isArray(value) ? value.join('.') : String(value));
	}
	if (`${next}` !== `${before}`)
		history[addToHistory ? 'pushState' : 'replaceState'](null, '', `#${next}`);
}
