// SPDX-License-Identifier: GPL-2.0-or-later
// Connects the parts of the page: each action changes the view, and each change draws it again.
/* global FileSource, ServerSource, Timeline, Tracks, Graph, FACETS, byId, readView, writeView, showTooltip */
/* global showOrigin, showHealth, showSides, showControls, showLegend, isDark */

const LIVE_EVERY_MS = 2000, LIVE_WINDOW_MS = 5 * 6e4;

/** @type {{about: About, profiles: Profile[]}} */
const { about, profiles } = JSON.parse(byId('profile', HTMLScriptElement).text);
const source = about.served ? new ServerSource(() => render()) : new FileSource(profiles);
const darkSystem = matchMedia('(prefers-color-scheme: dark)');
const graph = new Graph(source, navigate);
const timeline = new Timeline({
	zoom: span => navigate({ range: snap(span), shown: snap(span), live: null }),
	select: span => navigate({ range: span, live: null }, false),
	compare: span => about.old_side === undefined && navigate({ old: snap(span), chart: null }),
});
const tracks = new Tracks(chooseThread);
// The theme is the reader's and not the view's, so going back does not change it.
let theme = new URLSearchParams(location.hash.slice(1)).get('theme');
/** @type {Choice[]} */
let choices = [];
/** @type {?Span} */
let wholeSpan = null;
let view = readView(choices);

/** @param {ViewChange} change */
function navigate(change, addToHistory = true) {
	writeView({ ...change, theme }, addToHistory);
	render();
}

/** @param {Span} span */
function snap(span) {
	return source.snap(span, view.choice.measure);
}

/**
 * @param {number} tid
 * @param {?Span} span
 */
function chooseThread(tid, span) {
	const wall = choices.find(({ measure }) => measure === 'wall');
	/** @type {ViewChange} */
	const times = span ? { range: snap(span), shown: snap(span), live: null } : {};

	if (tid === view.filter.tid && !span)
		navigate({ tid: null, chart: null });
	else
		navigate({ tid, chart: 1, old: null, zoom: null, ...wall && !view.chart ? { event: wall.id } : {}, ...times });
}

// The old side is first the stretch of the same length just before, or else the one just after.
function toggleComparison() {
	const [from, to] = view.range || [0, 0], before = wholeSpan && from > wholeSpan[0];

	navigate({ old: view.old ? null : before ? [Math.max(1, 2 * from - to), from] : [to, 2 * to - from], chart: null, sort: null });
}

function zoomOut() {
	const [from, to] = view.shown || [0, Infinity], more = 1.5 * (to - from);
	const [start, end] = wholeSpan || [0, 0];
	/** @type {Span} */
	const wider = snap([Math.floor(Math.max(start, from - more)), Math.ceil(Math.min(end, to + more))]);

	navigate(wider[0] > start || wider[1] < end ? { shown: wider, range: wider, live: null } : { shown: null, range: null, live: null });
}

/**
 * Moves the time in view to the end of the history, and keeps its length.
 * @param {Overview} data
 */
function follow({ start_ms: start, end_ms: end, tick_ms: tick }) {
	const length = Math.max(view.live, tick), from = Math.max(start, end - length);
	/** @type {Span} */
	const span = [from - from % tick, end - end % tick + tick];

	writeView({ range: span, shown: span }, false);
	view = readView(choices);
}

/** @param {Load} whole */
function showTimes(whole) {
	const { data, span } = whole;

	byId('times', HTMLElement).hidden = !span;
	byId('threads', HTMLElement).hidden = !span || !data.has_threads;
	if (!span)
		return;

	const near = source.near(view), threads = data.has_threads && source.threads(view).value;
	const bars = timeline.show(whole, span, !near.busy && near.value || whole, view);

	if (threads && view.shown)
		tracks.show(threads, threads.bars(view.shown), view);
	else if (threads)
		tracks.show(threads, threads.bars([bars.from, bars.from + bars.n * bars.step]), view);
}

/** @param {?Failure} failure */
function failureText(failure) {
	if (!failure || failure.is_empty)
		return /^the old side/.test(failure ? failure.message : '') ? 'No samples on the old side' : 'No samples in this selection';
	return failure.message + (failure.cure ? `; ${failure.cure}` : '');
}

// Returns the status. While an answer is awaited, the last graph stays, but faded.
function showStacks() {
	const { value: model, failure, busy } = source.model(view);
	const event = model ? model.data.event_ids.indexOf(view.choice.id) : -1;

	document.body.classList.toggle('busy', busy && !view.live);
	if (busy)
		return view.live && model ? byId('status', HTMLElement).textContent : 'Reading the samples… A shorter time is quicker.';
	showHealth(model && model.data);
	if (!model || event < 0) {
		graph.clear();
		showLegend(null);
		return failureText(failure);
	}

	const status = graph.show(model, event, view, wholeSpan);

	showLegend(model);
	return status;
}

function render() {
	const status = byId('status', HTMLElement);

	document.documentElement.dataset.theme = theme || (darkSystem.matches ? 'dark' : 'light');
	showTooltip([], 0, 0);
	view = readView(choices);

	const { value: whole, failure, busy } = source.history(view.choice.measure);

	if (!whole) {
		status.textContent = failure ? failureText(failure) : 'Reading the history…';
		return;
	}
	if (!choices.length && whole.data.choices.length) {
		choices = whole.data.choices.filter(({ measure }) => about.served || profiles.some(profile => profile.measure === measure));
		render();
		return;
	}
	wholeSpan = whole.span;
	if (view.live && about.served && !busy && wholeSpan)
		follow(whole.data);
	for (const key of /** @type {const} */ (['range', 'old']))
		view[key] = wholeSpan && view[key] && snap(/** @type {Span} */ (view[key]));
	showOrigin(whole.data, about);
	showControls(whole.data, about, view);
	showSides(about, view);
	showTimes(whole);
	status.textContent = showStacks();
	document.body.ariaBusy = String(source instanceof ServerSource && source.busy);
}

/** @type {Record<string, () => void>} */
const actions = {
	invert: () => navigate({ invert: view.inverted ? null : 1, zoom: null }),
	chart() {
		const tid = view.filter.tid === undefined && tracks.threads.length ? tracks.threads[0].tid : view.filter.tid;

		navigate(view.chart || tid === undefined ? { chart: null } : { chart: 1, tid, old: null, zoom: null });
	},
	compare: toggleComparison,
	wider: zoomOut,
	live: () => navigate({ live: view.live ? null : view.shown ? view.shown[1] - view.shown[0] : LIVE_WINDOW_MS }),
	next: () => graph.jump(1),
	reset() {
		const keys = [...FACETS, 'tid', 'chart', 'shown', 'range', 'old', 'live', 'invert', 'zoom', 'search', 'fn', 'sort'];

		navigate(Object.fromEntries(keys.map(key => [key, null])));
	},
	theme() {
		theme = isDark() ? 'light' : 'dark';
		navigate({}, false);
	},
};

/** @param {KeyboardEvent} event */
function actionOf(event) {
	const search = byId('search', HTMLInputElement), typing = event.target instanceof HTMLSelectElement;
	/** @type {Record<string, () => void>} */
	const keys = event.target === search ? {
		Enter: () => graph.jump(event.shiftKey ? -1 : 1),
		Escape: () => search.value ? navigate({ search: null }, false) : search.blur(),
	} : {
		Escape: actions.reset, i: actions.invert, t: actions.theme, n: actions.next, N: () => graph.jump(-1), '-': actions.wider,
		'/': () => search.select(), f: () => byId('flame', HTMLElement).focus(),
	};

	return typing || event.ctrlKey || event.metaKey || event.altKey ? null : keys[event.key];
}

function start() {
	for (const id of ['event', ...FACETS])
		byId(id, HTMLSelectElement).addEventListener('input', () => navigate({ [id]: byId(id, HTMLSelectElement).value }));
	byId('search', HTMLInputElement).addEventListener('input', () => navigate({ search: byId('search', HTMLInputElement).value }, false));
	for (const [id, action] of Object.entries(actions))
		byId(id, HTMLButtonElement).addEventListener('click', action);
	addEventListener('keydown', event => {
		const action = actionOf(event);

		if (action) {
			action();
			event.preventDefault();
		}
	});
	for (const type of ['popstate', 'resize'])
		addEventListener(type, render);
	darkSystem.addEventListener('change', render);
	if (source instanceof ServerSource) {
		setInterval(() => {
			if (view.live && !source.busy && !document.hidden) {
				source.round++;
				render();
			}
		}, LIVE_EVERY_MS);
	}
	render();
}

start();
