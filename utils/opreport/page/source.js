// SPDX-License-Identifier: GPL-2.0-or-later
// Where the page gets its data: from its own file, or from opreport --serve.
/* global Model, Load */
/* exported FileSource, ServerSource */

/**
 * @template Value
 * @typedef {{value: ?Value, failure: ?Failure, busy: boolean}} Answer While it is busy, the value
 *	is that of the question before.
 */

/**
 * @template Value
 * @param {?Value|undefined} value
 * @returns {Answer<Value>}
 */
function answerWith(value) {
	return { value: value || null, failure: value ? null : { message: 'no samples', cure: null, is_empty: true }, busy: false };
}

class FileSource {
	/** @param {Profile[]} profiles */
	constructor(profiles) {
		this.profiles = profiles;
		this.loads = new Map(profiles.map(profile => [profile.measure, new Load(profile)]));
		/** @type {Map<string, Model>} */
		this.models = new Map();
		this.codeScope = ' (of the whole profile)';
	}

	/** @param {string} measure */
	history(measure) {
		return answerWith(this.loads.get(measure));
	}

	/** @param {View} view */
	near(view) {
		return this.history(view.choice.measure);
	}

	/** @param {View} view */
	threads(view) {
		return this.history(this.loads.has('wall') ? 'wall' : view.choice.measure);
	}

	/** @param {View} view */
	model({ choice: { measure } }) {
		const profile = this.profiles.find(other => other.measure === measure);

		if (profile && !this.models.has(measure))
			this.models.set(measure, new Model(profile));
		return answerWith(this.models.get(measure));
	}

	/**
	 * @param {View} view
	 * @param {Model} model
	 * @param {number} fn
	 * @returns {Code}
	 */
	code(view, model, fn) {
		return (model.data.code || []).find(code => code.function === fn) ||
			{ message: 'Only the hottest functions have their code in this file', cure: '\'opreport --serve\' and opannotate show any' };
	}

	/**
	 * Widens a span to whole bins of the stacks, which are longer than the bars in a long history.
	 * @param {Span} span
	 * @param {string} measure
	 * @returns {Span}
	 */
	snap([from, to], measure) {
		const { first_ms: first, step_ms: step } = this.profiles.find(other => other.measure === measure) || this.profiles[0];

		return step ? [first + Math.floor((from - first) / step) * step, first + Math.ceil((to - first) / step) * step] : [from, to];
	}
}

/**
 * One question at a time. A new one drops the last, and so ends its query.
 * @template Data, Value
 */
class Slot {
	/**
	 * @param {(data: Data) => Value} decode
	 * @param {() => void} answered
	 */
	constructor(decode, answered) {
		this.decode = decode;
		this.answered = answered;
		this.key = '';
		this.controller = new AbortController();
		/** @type {Answer<Value>} */
		this.answer = { value: null, failure: null, busy: false };
	}

	/**
	 * @param {string} path
	 * @param {Record<string, string|number|undefined>} parameters
	 */
	ask(path, parameters, round = 0) {
		const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== '');
		const url = `${location.pathname.replace(/\/?$/, '/')}${path}?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;

		if (this.key !== `${round} ${url}`) {
			this.key = `${round} ${url}`;
			this.controller.abort();
			this.controller = new AbortController();
			this.answer = { value: this.answer.value, failure: null, busy: true };
			this.fetch(url, this.controller.signal);
		}
		return this.answer;
	}

	/**
	 * @param {string} url
	 * @param {AbortSignal} signal
	 */
	async fetch(url, signal) {
		const data = await fetch(url, { signal }).then(response => response.json()).catch(() => ({
			failure: { message: 'The server does not answer', cure: 'start \'opreport --serve\' again, and open its new address', is_empty: false },
		}));

		if (signal.aborted)
			return;
		this.answer = { value: data.failure ? null : this.decode(data), failure: data.failure || null, busy: false };
		this.answered();
	}
}

class ServerSource {
	/** @param {() => void} answered */
	constructor(answered) {
		const overview = () => new Slot((/** @type {Overview} */ data) => new Load(data), answered);

		this.slots = {
			history: overview(), near: overview(), threads: overview(),
			model: new Slot((/** @type {Profile} */ data) => new Model(data), answered),
			code: new Slot((/** @type {Code} */ data) => data, answered),
		};
		// The live mode counts this up, to have the history read again.
		this.round = 0;
		this.codeScope = ' (of the selected time)';
	}

	get busy() {
		return Object.values(this.slots).some(slot => slot.answer.busy);
	}

	/** @param {string} measure */
	history(measure) {
		return this.slots.history.ask('overview', { measure, live: Number(this.round > 0) }, this.round);
	}

	/** @param {View} view */
	near({ choice: { measure }, shown }) {
		return shown ? this.slots.near.ask('overview', { measure, since: shown[0], until: shown[1] }) : this.history(measure);
	}

	/** @param {View} view */
	threads({ choice, choices, shown, filter }) {
		const [since, until] = shown || [];
		const measure = choices.some(other => other.measure === 'wall') ? 'wall' : choice.measure;

		return this.slots.threads.ask('overview', { measure, since, until, ...filter, tid: undefined, threads: 1 });
	}

	/** @param {View} view */
	static selection({ choice: { measure }, range, filter }) {
		const [since, until] = range || [];

		return { measure, since, until, ...filter };
	}

	/** @param {View} view */
	model(view) {
		const [since, until] = view.old || [];

		return this.slots.model.ask('profile', { ...ServerSource.selection(view), old_since: since, old_until: until, times: Number(view.chart) });
	}

	/**
	 * @param {View} view
	 * @param {Model} model
	 * @param {number} fn
	 * @returns {Code}
	 */
	code(view, model, fn) {
		if (['thread', 'mark', 'truncated'].includes(model.image(fn).kind))
			return { message: '' };

		const { value, failure, busy } = this.slots.code.ask('code', { ...ServerSource.selection(view), function: model.ids[fn] });

		return !busy && (value || failure) || { message: 'Reading the code…' };
	}

	/** @param {Span} span */
	snap(span) {
		return span;
	}
}
