// SPDX-License-Identifier: GPL-2.0-or-later
// The selected function: its figures, its callers and callees, and its code.
/* global element, byId, percent, counted, duration, amount, changeText, shareCell, functionRow */
/* exported showDetails, showCode */

const NEIGHBOURS_SHOWN = 12;

/**
 * @param {Model} model
 * @param {number} fn
 */
function figureLines(model, fn) {
	const [now, old] = model.functions, { count, peak } = now;
	const lines = /** @type {const} */ (['self', 'total']).map(key => element('div', {}, `${key} ${amount(model, now[key][fn])}`,
		...old ? [`; before, ${amount(model, old[key][fn], 1)} `, changeText(model.change(now[key][fn], old[key][fn]))] : []));

	if (count[fn])
		lines.push(element('div', {}, `${counted(count[fn], 'waits')}, the longest ${duration(peak[fn] / 1000)}`));
	return lines;
}

/**
 * @param {Model} model
 * @param {number} fn
 * @param {boolean} callers
 * @param {(fn: number) => void} choose
 */
function neighbourList(model, fn, callers, choose) {
	const all = model.neighbours(fn, callers), title = callers ? 'Callers' : 'Callees';
	const rows = all.slice(0, NEIGHBOURS_SHOWN).map(({ fn: other, value, old }) => functionRow(model, other, choose, [
		shareCell(model.share(value), model.share(all[0].value) || 1),
		...model.compared ? [element('td', { className: 'number faint' }, percent(model.share(old, 1)))] : [],
	]));

	if (!rows.length)
		return [];
	rows[0].tabIndex = 0;
	return [
		element('h3', {}, all.length > rows.length ? `${title}: the first ${rows.length} of ${all.length}` : title,
			element('span', { className: 'faint' }, model.compared ? ' (now, before)' : '')),
		element('table', { className: title.toLowerCase() }, element('tbody', {}, ...rows)),
	];
}

/**
 * If the focus was in a list, it stays in that list of the new function.
 * @param {Model} model
 * @param {number} fn It is -1 for none.
 * @param {(fn: number) => void} choose
 */
function showDetails(model, fn, choose) {
	const section = byId('details', HTMLElement), focused = section.querySelector('table:focus-within');

	section.replaceChildren(...fn < 0 ? [] : [
		element('h2', { tabIndex: -1 }, model.name(fn)),
		element('div', { className: 'faint' }, model.image(fn).name),
		...figureLines(model, fn),
		...neighbourList(model, fn, true, choose),
		...neighbourList(model, fn, false, choose),
		element('div', { id: 'code' }),
	]);
	section.scrollTop = 0;

	const next = focused && (section.querySelector(`.${focused.className} tr`) || section.querySelector('h2'));

	if (next instanceof HTMLElement)
		next.focus();
}

/**
 * @param {string} title
 * @param {string} scope
 * @param {Line[]} lines
 * @param {Model} model
 */
function listing(title, scope, lines, model) {
	const whole = model.data.events[model.event].total;
	const shares = lines.map(line => Number(line[2 + model.event] || 0) / whole), peak = Math.max(...shares);

	return lines.length ? [
		element('h3', {}, title, element('span', { className: 'faint' }, scope)),
		element('div', { className: 'code', tabIndex: 0 }, element('table', {}, ...lines.map(([label, text], i) => element('tr', {},
			shareCell(shares[i], peak || 1), element('td', { className: 'label' }, label),
			element('td', { className: label ? '' : 'faint' }, text))))),
	] : [];
}

/**
 * @param {Model} model
 * @param {Code} code
 * @param {string} scope What its counts are of, if that may be more than the table's.
 */
function showCode(model, { source, assembly, message, cure }, scope) {
	byId('code', HTMLElement).replaceChildren(...source && assembly ?
		[...listing('Source', scope, source, model), ...listing('Assembly', scope, assembly, model)] :
		[element('p', { className: 'faint' }, `${message}${cure ? `; ${cure}` : ''}`)]);
}
