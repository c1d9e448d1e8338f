// SPDX-License-Identifier: GPL-2.0-or-later
// The table of functions.
/* global element, percent, duration */
/* exported changeText, shareCell, functionRow, makeOneStop, showFunctions */

const ROWS_SHOWN = 200;

/**
 * @typedef {object} Column It has either values or texts.
 * @property {string} title
 * @property {string} [help]
 * @property {string} [className]
 * @property {(fn: number) => number} [value]
 * @property {(fn: number) => HTMLElement} [cell]
 * @property {(fn: number) => string} [text]
 */

/** @param {Change} change */
function changeText({ points, noise }) {
	return element('span', {
		className: noise ? 'faint' : points > 0 ? 'worse' : 'better',
		title: noise ? 'Within sampling noise' : 'Percentage points',
	}, `${noise ? '~' : ''}${points > 0 ? '+' : ''}${points.toFixed(2)}`);
}

/** @param {number} share */
function shareCell(share, scale = 1) {
	const cell = element('td', { className: 'number' }, share ? percent(share) : '');
	const edge = `${100 * share / scale}%`;

	cell.style.background = `linear-gradient(to left, var(--heat) ${edge}, transparent ${edge})`;
	return cell;
}

/**
 * Tab stops at only one row of a table, and the arrow keys go to the others.
 * @param {HTMLElement} row
 */
function makeOneStop(row) {
	for (const other of /** @type {HTMLElement} */ (row.parentNode).querySelectorAll('tr[tabindex="0"]'))
		/** @type {HTMLElement} */ (other).tabIndex = -1;
	row.tabIndex = 0;
}

/**
 * @param {Model} model
 * @param {number} fn
 * @param {(fn: number) => void} choose
 * @param {HTMLElement[]} cells
 */
function functionRow(model, fn, choose, cells) {
	const { name: image } = model.image(fn);
	const row = element('tr', { tabIndex: -1, onclick: () => choose(fn) }, ...cells,
		element('td', { className: 'name', title: model.name(fn) }, model.name(fn)), element('td', { className: 'image', title: image }, image));

	row.dataset.fn = String(fn);
	row.addEventListener('focus', () => makeOneStop(row));
	row.addEventListener('keydown', event => {
		const next = event.key === 'ArrowDown' ? row.nextSibling : event.key === 'ArrowUp' ? row.previousSibling : null;

		if (event.key === 'Enter')
			choose(fn);
		if (next instanceof HTMLElement && next.dataset.fn) {
			next.focus({ preventScroll: true });
			next.scrollIntoView({ block: 'nearest' });
			event.preventDefault();
		}
	});
	return row;
}

/**
 * @param {Model} model
 * @returns {Column[]}
 */
function columnsOf(model) {
	const [now, old] = model.functions;
	const number = (/** @type {Node|string} */ content) => element('td', { className: 'number' }, content);
	/** @type {(title: string, key: 'self'|'total') => Column[]} */
	const measure = (title, key) => {
		const change = (/** @type {number} */ fn) => model.change(now[key][fn], old[key][fn]);
		/** @type {Column[]} */
		const columns = [
			{ title, value: fn => now[key][fn], cell: fn => shareCell(model.share(now[key][fn])) },
			{ title: `Δ ${key}`, help: 'The change of the share, in points', value: fn => change(fn).points, cell: fn => number(changeText(change(fn))) },
		];

		return columns.slice(0, old ? 2 : 1);
	};
	/** @type {Column[]} */
	const waits = [
		{ title: 'Waits', help: 'In it and its callees', value: fn => now.count[fn], cell: fn => number(now.count[fn] ? now.count[fn].toLocaleString('en') : '') },
		{ title: 'Longest', help: 'Of those waits', value: fn => now.peak[fn], cell: fn => number(now.peak[fn] ? duration(now.peak[fn] / 1000) : '') },
	];

	return [
		...measure('Self', 'self'),
		...model.data.source === 'oprofile' ? [] : measure('Total', 'total'),
		...model.data.has_waits && !old ? waits : [],
		{ title: 'Function', text: fn => model.name(fn), className: 'name' },
		{ title: 'Image', text: fn => model.image(fn).name, className: 'image' },
	];
}

/**
 * Returns the function in the first row, or -1.
 * @param {HTMLTableElement} table
 * @param {Model} model
 * @param {{sort: number, marked: ?Uint8Array}} view The number of the column to sort by counts from
 *	1, and is negative for reverse order.
 * @param {{select: (fn: number) => void, sort: (next: number, column: number) => void}} on
 */
function showFunctions(table, model, { sort, marked }, on) {
	const columns = columnsOf(model), by = columns[Math.abs(sort) - 1] || columns[0];
	const rows = [...model.names.keys()]
		.filter(fn => model.functions.some(side => side.total[fn]) && model.image(fn).kind !== 'thread' && (!marked || marked[fn]))
		.map(fn => ({ fn, key: by.value ? -by.value(fn) : by.text ? by.text(fn) : 0 }))
		.sort((a, b) => Math.sign(sort) * (Number(a.key > b.key) - Number(a.key < b.key)));
	const head = columns.map((column, i) => element('th', {
		className: column.className || 'number',
		ariaSort: column !== by ? 'none' : (sort > 0) === Boolean(by.value) ? 'descending' : 'ascending',
	}, element('button', { title: column.help || '', onclick: () => on.sort(sort === i + 1 ? -sort : i + 1, i) },
		column.title + (column !== by ? '' : sort > 0 ? '▾' : '▴'))));
	const body = rows.slice(0, ROWS_SHOWN).map(({ fn }) =>
		functionRow(model, fn, on.select, columns.flatMap(({ cell }) => cell ? [cell(fn)] : [])));

	if (rows.length)
		body[0].tabIndex = 0;
	if (rows.length > ROWS_SHOWN)
		body.push(element('tr', {}, element('td', { colSpan: columns.length - 1, className: 'faint' },
			`${rows.length - ROWS_SHOWN} more; search finds them`)));
	table.replaceChildren(element('thead', {}, element('tr', {}, ...head)), element('tbody', {}, ...body));
	document.body.classList.toggle('wide', columns.length > 4);
	return rows.length ? rows[0].fn : -1;
}
