// SPDX-License-Identifier: GPL-2.0-or-later
// Connects the parts of the page. All the state of the view is kept in the URL's fragment.
/* global Model, Frame, Flame, Timeline, KINDS, kindColour, changeColour */
/* global element, percent, changeText, showFunctions, showDetails */

const byId = id => document.getElementById(id);
const data = JSON.parse(byId('profile').textContent), model = new Model(data);
const darkSystem = matchMedia('(prefers-color-scheme: dark)');
const lastInputs = new Map();
let root, marked, hottest;

function viewState() {
	return new URLSearchParams(location.hash.slice(1));
}

// Sets these keys of the view's state, removes those that are null or empty, and redraws.
function navigate(values, addToHistory = true) {
	const next = viewState();

	for (const [key, value] of Object.entries(values)) {
		if (value === null || value === '')
			next.delete(key);
		else
			next.set(key, value);
	}
	history[addToHistory ? 'pushState' : 'replaceState'](null, '', `#${next}`);
	render();
}

function numbers(text) {
	return text ? text.split('.').map(Number) : [];
}

function timeText(ms) {
	const date = new Date(ms), long = model.bins * data.step_ms > 864e5;

	return (long ? date.toLocaleString('sv') : date.toLocaleTimeString('sv')) +
		(data.step_ms < 1000 ? `.${Math.floor(ms % 1000 / 100)}` : '');
}

function amount(value, side = 0) {
	return `${value.toLocaleString('en')} ${data.events[model.event].unit} (${percent(model.share(value, side))})`;
}

function showTooltip(frame, x, y) {
	const tooltip = byId('tooltip');

	tooltip.hidden = !frame;
	if (!frame)
		return;

	const { name, kind } = model.image(frame.fn);

	tooltip.replaceChildren(element('b', {}, model.name(frame.fn)),
		element('div', { className: 'faint' }, frame.fn < 0 ? '' : `${name} ${kind}`),
		element('div', {}, amount(frame.value)));
	if (data.old) {
		const difference = model.change(frame.value, frame.old);

		tooltip.append(element('div', {}, `before: ${amount(frame.old, 1)} `, changeText(difference),
			difference.noise ? ' within sampling noise' : ' points'));
	}
	tooltip.style.left = '0';
	tooltip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
	tooltip.style.top = `${y + 20}px`;
}

const select = fn => navigate({ fn: fn < 0 ? null : fn }, false);
const flame = new Flame(byId('flame'), {
	hover: showTooltip,
	select: frame => select(frame.fn),
	zoom: frame => navigate({ zoom: frame.path.join('.'), fn: frame.fn < 0 ? null : frame.fn }),
});
const timeline = new Timeline(byId('timeline'), range => navigate({ range: range && range.join('.') }));

// Flags each function whose name contains the text, or matches it as a regular expression. Case is
// ignored in a regular expression that has no capitals.
function search(text) {
	let pattern;

	try {
		pattern = new RegExp(text, text === text.toLowerCase() ? 'i' : '');
	} catch (error) {
		pattern = /(?!)/; // matches nothing
	}
	return Uint8Array.from(model.names, name => name.includes(text) || pattern.test(name));
}

// Runs "draw" only if its inputs have changed since the last call for this part of the page.
function ifChanged(part, inputs, draw) {
	const key = JSON.stringify(inputs);

	if (lastInputs.get(part) !== key)
		draw();
	lastInputs.set(part, key);
}

function showLegend() {
	const kinds = new Set(data.images.map(image => image.kind));
	const entries = data.old ? [['grew', changeColour(1)], ['shrank', changeColour(-1)], ['within noise', changeColour(0)]] :
		Object.keys(KINDS).filter(kind => kinds.has(kind) && kind !== 'thread').map(kind => [kind, kindColour(kind)]);

	byId('legend').replaceChildren(...entries.flatMap(([text, colour]) => {
		const swatch = element('i', {});

		swatch.style.background = colour;
		return [swatch, text];
	}));
}

function render() {
	const state = viewState(), text = state.get('search') || '', inverted = state.has('invert');
	const event = Math.max(0, data.events.findIndex(({ name }) => name === state.get('event')));
	const range = numbers(state.get('range')).length === 2 ? numbers(state.get('range')) : null;
	const selection = [event, state.get('app') || '', range], sort = Number(state.get('sort')) || (data.old ? 2 : 1);
	const asked = state.has('fn') && Number(state.get('fn')) in model.names ? Number(state.get('fn')) : -1;

	document.documentElement.dataset.theme = state.get('theme') || (darkSystem.matches ? 'dark' : 'light');
	byId('event').selectedIndex = event;
	byId('app').value = selection[1];
	byId('search').value = text;
	byId('invert').ariaPressed = inverted;
	byId('range').textContent = range ? range.map((bin, end) => timeText(data.first_ms + (bin + end) * data.step_ms)).join(' to ') :
		'drag to select a time';
	showLegend();
	ifChanged('model', selection, () => model.select(...selection));
	ifChanged('root', [selection, inverted], () => { root = Frame.root(model, inverted); });
	ifChanged('search', [selection, text], () => {
		marked = text ? search(text) : null;
		byId('status').textContent = marked ? `matched ${amount(model.covered(marked))}` :
			`${model.whole[0].toLocaleString('en')} ${data.events[event].unit}` +
			(data.old ? `; before, ${model.whole[1].toLocaleString('en')}` : '');
	});
	ifChanged('table', [selection, text, sort], () => {
		hottest = showFunctions(byId('functions'), model, { sort, marked }, {
			select,
			sort(next, column) {
				navigate({ sort: next }, false);
				byId('functions').querySelectorAll('th button')[column].focus();
			},
		});
	});

	const selected = asked < 0 ? hottest : asked;

	for (const row of byId('functions').tBodies[0].rows)
		row.ariaSelected = row.fn === selected;
	ifChanged('details', [selection, selected], () => showDetails(byId('details'), model, selected, select));
	timeline.show(model.load, range);
	flame.show(root.follow(numbers(state.get('zoom'))), marked);
}

function showHealth(profile, prefix) {
	const { samples, lost, stacks_complete: complete, stacks_truncated: truncated, unnamed } = profile.health;
	const { cpu_ms: cpu, unsampled_ms: unsampled } = profile.health;
	const badge = (count, whole, what, fine = 0.01) => element('span', {
		className: count > whole * fine ? 'bad' : '', title: `${count} of ${whole}`,
	}, `${prefix}${count ? percent(count / whole) : 'none'} ${what}`);

	byId('health').append(badge(lost, samples + lost, 'lost'),
		...complete + truncated ? [badge(truncated, complete + truncated, 'truncated')] : [],
		badge(unnamed, samples, 'unnamed'),
		...cpu ? [badge(unsampled, cpu, 'of the CPU time unsampled', 0.1)] : []);
	byId('warnings').append(...profile.health.warnings.map(({ message, cure }) =>
		element('li', {}, `${prefix}${message}${cure ? `; ${cure}` : ''}`)));
}

function start() {
	const apps = [...new Set(data.groups.map(group => group.app))].sort();
	const actions = {
		invert: () => navigate({ invert: viewState().has('invert') ? null : 1, zoom: null }),
		reset: () => navigate({ zoom: null, range: null, search: null, fn: null }),
		theme: () => navigate({ theme: document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark' }, false),
	};

	document.title = byId('title').textContent = data.command || data.host || 'oprof';
	byId('origin').textContent = [data.command && data.host, data.start_ms && new Date(data.start_ms).toLocaleString('sv'),
		data.start_ms && `${((data.end_ms - data.start_ms) / 1000).toFixed(1)} s`].filter(Boolean).join(' · ');
	showHealth(data, '');
	if (data.old)
		showHealth(data.old, 'before: ');
	if (data.source === 'oprofile')
		byId('warnings').append(element('li', {}, 'A session of OProfile\'s has no stacks and no times, so the graph is flat.'));
	byId('times').hidden = !data.step_ms;
	byId('from').textContent = timeText(data.first_ms);
	byId('to').textContent = timeText(data.first_ms + model.bins * data.step_ms);
	byId('event').append(...data.events.map(({ name }) => new Option(name, name)));
	byId('app').append(new Option('All applications', ''), ...apps.map(app => new Option(app, app)));
	for (const id of ['event', 'app', 'search'])
		byId(id).addEventListener('input', () => navigate({ [id]: byId(id).value }, id !== 'search'));
	for (const [id, action] of Object.entries(actions))
		byId(id).addEventListener('click', action);
	addEventListener('keydown', event => {
		const keys = { i: actions.invert, t: actions.theme, '/': () => byId('search').select(), f: () => byId('flame').focus() };
		const typing = event.target.matches('input, select') || event.ctrlKey || event.metaKey || event.altKey;
		const action = event.key === 'Escape' ? actions.reset : !typing && keys[event.key];

		if (action) {
			action();
			event.preventDefault();
		}
	});
	for (const type of ['popstate', 'resize'])
		addEventListener(type, render);
	darkSystem.addEventListener('change', render);
	render();
}

start();
