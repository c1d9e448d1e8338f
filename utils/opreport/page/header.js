// SPDX-License-Identifier: GPL-2.0-or-later
// The top of the page: what was recorded and selected, how healthy it is, and the controls' state.
/* global element, byId, percent, duration, timeText, spanText, baseName, FACETS, KINDS */
/* global kindColour, changeColour, swatch */
/* exported showOrigin, showHealth, showSides, showControls, showLegend */

/** @type {Record<Facet, string>} */
const FACET_TITLES = { app: 'applications', thread: 'threads', unit: 'units', container: 'containers', host: 'hosts' };

/**
 * @param {Overview} data
 * @param {About} about
 */
function showOrigin(data, about) {
	const host = data.hosts ? `${data.hosts} hosts` : data.host;

	document.title = byId('title', HTMLElement).textContent = data.command || host || 'oprof';
	byId('origin', HTMLElement).textContent = [data.command && host, data.start_ms && timeText(data.start_ms - data.start_ms % 1000, true),
		data.end_ms > data.start_ms && duration(data.end_ms - data.start_ms)].filter(Boolean).join(' · ');
	byId('selection', HTMLElement).textContent = about.selection && `Made with ${about.selection}`;
}

/** @param {?Profile} data */
function showHealth(data) {
	const sides = data ? [data, ...data.old ? [data.old] : []] : [], prefix = ['', 'before: '];

	byId('health', HTMLElement).replaceChildren(...sides.flatMap(({ health }, side) => {
		const { samples, lost, stacks_complete: complete, stacks_truncated: truncated, unnamed, cpu_ms: cpu, unsampled_ms: unsampled } = health;
		/** @type {(count: number, whole: number, what: string, fine?: number) => HTMLElement} */
		const badge = (count, whole, what, fine = 0.01) => element('span', {
			className: count > whole * fine ? 'bad' : '', title: `${count} of ${whole}`,
		}, `${prefix[side]}${count ? percent(count / whole) : 'none'} ${what}`);

		return [badge(lost, samples + lost, 'lost'),
			...complete + truncated ? [badge(truncated, complete + truncated, 'truncated')] : [],
			badge(unnamed, samples, 'unnamed'),
			...cpu ? [badge(unsampled || 0, cpu, 'of the CPU time unsampled', 0.1)] : []];
	}));
	byId('warnings', HTMLElement).replaceChildren(
		...sides.flatMap(({ health }, side) => health.warnings.map(({ message, cure }) =>
			element('li', {}, `${prefix[side]}${message}${cure ? `; ${cure}` : ''}`))),
		...data && data.source === 'oprofile' ? [element('li', {}, 'A session of OProfile\'s has no stacks and no times, so the graph is flat.')] : []);
}

/**
 * @param {About} about
 * @param {View} view
 */
function showSides(about, { range, old }) {
	const given = about.old_side !== undefined, line = byId('sides', HTMLElement);
	const named = (/** @type {string|undefined} */ words) => words || 'the current session';

	line.hidden = !given && !old;
	line.replaceChildren(
		element('b', {}, given ? named(about.new_side) : range ? spanText(range, true) : 'All the time'), ' against the old side, ',
		element('b', {}, old && !given ? spanText(old, true) : named(about.old_side)), '. ',
		element('span', { className: 'faint' }, 'Shares of each side\'s total are compared: Δ is the change in points, and ~ marks one within sampling noise.',
			given ? '' : ' Shift+drag, or drag on the upper strip, for another old side.'));
}

/**
 * Fills a list unless it has those options already, since filling it closes it.
 * @param {HTMLSelectElement} list
 * @param {[string, string][]} options Pairs of a label and a value.
 * @param {string} value
 */
function setOptions(list, options, value) {
	if (list.options.length !== options.length || options.some(([, key], i) => list.options[i].value !== key))
		list.replaceChildren(...options.map(([label, key]) => new Option(label, key)));
	list.value = value;
}

/**
 * An application goes by its base name, unless another has the same. The sides of a comparison may
 * have been built in different places, so there it always does.
 * @param {Group[]} groups
 * @param {Facet} facet
 * @param {boolean} compared
 */
function facetValues(groups, facet, compared) {
	const names = [...new Set(groups.map(group => group[facet] || ''))].filter(Boolean);
	/** @type {Map<string, number>} */
	const namesakes = new Map();

	for (const name of names)
		namesakes.set(baseName(name), 1 + (namesakes.get(baseName(name)) || 0));
	return facet !== 'app' ? names : names.map(name => compared || namesakes.get(baseName(name)) === 1 ? baseName(name) : name);
}

/**
 * @param {Overview} data Of the whole history.
 * @param {About} about
 * @param {View} view
 */
function showControls(data, about, view) {
	/** @type {(id: string, pressed: boolean, offered: boolean) => HTMLElement} */
	const toggle = (id, pressed, offered) => Object.assign(byId(id, HTMLButtonElement), { ariaPressed: String(pressed), hidden: !offered });
	const search = byId('search', HTMLInputElement), given = about.old_side !== undefined;

	setOptions(byId('event', HTMLSelectElement), view.choices.map(({ id }) => [id, id]), view.choice.id);
	for (const facet of FACETS) {
		const list = byId(facet, HTMLSelectElement), chosen = view.filter[facet] || '';
		const values = [...new Set([...facetValues(data.groups, facet, given), chosen])].filter(Boolean).sort();
		const isChoice = values.length > 1 || (values.length && data.groups.some(group => !group[facet]));

		list.hidden = facet !== 'app' && !chosen && !isChoice;
		setOptions(list, [[`All ${FACET_TITLES[facet]}`, ''], ...values.map(value => /** @type {[string, string]} */ ([value, value]))], chosen);
	}
	if (search.value !== view.search)
		search.value = view.search;
	toggle('invert', view.inverted, !view.chart);
	toggle('chart', view.chart, data.has_threads && data.load.step_ms > 0);
	toggle('compare', Boolean(view.old), !given && Boolean(view.range || view.old));
	toggle('live', view.live > 0, about.served && (data.live || view.live > 0));
	byId('wider', HTMLElement).hidden = !view.shown && !view.range;
	byId('next', HTMLElement).hidden = !view.search;
}

/** @param {?Model} model */
function showLegend(model) {
	const kinds = new Set(model ? model.data.images.map(image => image.kind) : []);
	const entries = model && model.compared ? [['grew', changeColour(1)], ['shrank', changeColour(-1)], ['within noise', changeColour(0)]] :
		Object.keys(KINDS).filter(kind => kinds.has(kind) && kind !== 'thread').map(kind => [kind, kindColour(kind)]);

	byId('legend', HTMLElement).replaceChildren(...entries.map(([text, colour]) => element('span', {}, swatch(colour), text)));
}
