// SPDX-License-Identifier: GPL-2.0-or-later
// The table of functions, and the details of the selected one. Names come from the profiled
// programs, so they are only ever inserted as text, never as HTML.
/* exported element, percent, changeText, showFunctions, showDetails */

const ROWS_SHOWN = 200, NEIGHBOURS_SHOWN = 12;

function element(tag, properties, ...children) {
	const made = Object.assign(document.createElement(tag), properties);

	made.append(...children);
	return made;
}

function percent(share) {
	return `${(100 * share).toFixed(2)}%`;
}

function changeText({ points, noise }) {
	return element('span', {
		className: noise ? 'faint' : points > 0 ? 'worse' : 'better',
		title: noise ? 'Within sampling noise' : 'Percentage points',
	}, `${noise ? '~' : ''}${points > 0 ? '+' : ''}${points.toFixed(2)}`);
}

function shareCell(share, scale = 1) {
	const cell = element('td', { className: 'number' }, share ? percent(share) : '');
	const edge = `${100 * share / scale}%`;

	cell.style.background = `linear-gradient(to left, var(--heat) ${edge}, transparent ${edge})`;
	return cell;
}

function functionRow(model, fn, choose, ...cells) {
	return element('tr', {
		tabIndex: 0,
		onclick: () => choose(fn),
		onkeydown(event) {
			const next = { ArrowDown: this.nextSibling, ArrowUp: this.previousSibling }[event.key];

			if (event.key === 'Enter')
				choose(fn);
			if (next) {
				next.focus();
				event.preventDefault();
			}
		},
	}, ...cells, element('td', { title: model.name(fn) }, model.name(fn)),
	element('td', { className: 'image' }, model.image(fn).name));
}

function columnsOf(model) {
	const [now, old] = model.functions;
	const measure = (title, key) => [
		{ title, value: fn => now[key][fn], cell: fn => shareCell(model.share(now[key][fn])) },
		...old ? [{
			title: `Δ ${key}`,
			value: fn => model.change(now[key][fn], old[key][fn]).points,
			cell: fn => element('td', { className: 'number' }, changeText(model.change(now[key][fn], old[key][fn]))),
		}] : [],
	];

	return [
		...measure('Self', 'self'),
		...model.data.source === 'oprofile' ? [] : measure('Total', 'total'),
		{ title: 'Function', text: fn => model.name(fn) },
		{ title: 'Image', text: fn => model.image(fn).name, className: 'image' },
	];
}

// "sort" is the number of the column to sort by, counting from 1, and is negative for reverse
// order. Returns the function in the first row, or -1.
function showFunctions(table, model, { sort, marked }, on) {
	const columns = columnsOf(model), by = columns[Math.abs(sort) - 1] || columns[0];
	const rows = [...model.names.keys()]
		.filter(fn => model.functions.some(side => side.total[fn]) &&
			model.image(fn).kind !== 'thread' && (!marked || marked[fn]))
		.map(fn => ({ fn, key: by.value ? -by.value(fn) : by.text(fn) }))
		.sort((a, b) => Math.sign(sort) * ((a.key > b.key) - (a.key < b.key)));
	const head = columns.map((column, i) => element('th', {
		className: column.value ? 'number' : column.className || '',
		ariaSort: column !== by ? 'none' : (sort > 0) === Boolean(by.value) ? 'descending' : 'ascending',
	}, element('button', { onclick: () => on.sort(sort === i + 1 ? -sort : i + 1, i) },
		column.title + (column !== by ? '' : sort > 0 ? ' ▾' : ' ▴'))));
	const body = rows.slice(0, ROWS_SHOWN).map(({ fn }) => Object.assign(
		functionRow(model, fn, on.select, ...columns.filter(column => column.cell).map(column => column.cell(fn))),
		{ fn }));

	if (rows.length > ROWS_SHOWN)
		body.push(element('tr', {}, element('td', { colSpan: columns.length, className: 'faint' },
			`${rows.length - ROWS_SHOWN} more; search finds them`)));
	table.replaceChildren(element('thead', {}, element('tr', {}, ...head)), element('tbody', {}, ...body));
	return rows.length ? rows[0].fn : -1;
}

function listing(title, lines, model) {
	const whole = model.data.events[model.event].total;
	const shares = lines.map(line => (line[2 + model.event] || 0) / whole), peak = Math.max(...shares);

	return lines.length ? [
		element('h3', {}, title, element('span', { className: 'faint' }, ' (of the whole profile)')),
		element('table', { className: 'code' }, ...lines.map(([label, text], i) => element('tr', {},
			shareCell(shares[i], peak || 1), element('td', { className: 'label' }, label),
			element('td', { className: label ? '' : 'faint' }, text)))),
	] : [];
}

function showDetails(section, model, fn, choose) {
	if (fn < 0) {
		section.replaceChildren();
		return;
	}

	const { self, total } = model.functions[0], code = model.data.code.find(entry => entry.function === fn);
	const neighbours = (title, all) => all.length ? [
		element('h3', {}, all.length > NEIGHBOURS_SHOWN ? `${title}: the first ${NEIGHBOURS_SHOWN} of ${all.length}` : title),
		element('table', {}, element('tbody', {}, ...all.slice(0, NEIGHBOURS_SHOWN).map(([other, value]) =>
			functionRow(model, other, choose, shareCell(model.share(value), model.share(all[0][1])))))),
	] : [];

	section.replaceChildren(
		element('h2', {}, model.name(fn)),
		element('div', { className: 'faint' }, `${model.image(fn).name} · self ${self[fn].toLocaleString('en')}` +
			` · total ${total[fn].toLocaleString('en')} ${model.data.events[model.event].unit}`),
		...neighbours('Callers', model.neighbours(fn, true)),
		...neighbours('Callees', model.neighbours(fn, false)),
		...code && code.source ?
			[...listing('Source', code.source, model), ...listing('Assembly', code.assembly, model)] :
			[element('p', { className: 'faint' }, code ? `No code: ${code.message}; ${code.cure}` :
				'Only the hottest functions have their code here; opannotate shows any.')]);
	section.scrollTop = 0;
}
