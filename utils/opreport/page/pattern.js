// SPDX-License-Identifier: GPL-2.0-or-later
// Regular expressions in linear time. The browser's own backtrack, so ".*.*.*zz" would hang the tab
// on a long name; here they test only single characters.
/* exported Pattern */

const STATES_MAX = 2000, CACHED_MAX = 5000;

/**
 * @typedef {object} Step A state of the automaton. Without a test it takes no character.
 * @property {Step[]} next
 * @property {RegExp} [test]
 * @property {string} [anchor] One of ^ $ \b \B, which must hold here.
 *
 * @typedef {(next: Step) => Step} Part Builds a part of the expression, in front of a state.
 *
 * @typedef {object} Position All the states that a start of some name leads to.
 * @property {Step[]} steps
 * @property {string} before '' at the start, else 'a' after a word's character and ' ' after any other.
 * @property {Map<string, Position|true>} moves True stands for a match.
 */

class Pattern {
	/**
	 * Throws a SyntaxError if the text is no expression, or is one that needs backtracking.
	 * @param {string} source
	 * @param {string} flags
	 */
	constructor(source, flags) {
		this.rest = new RegExp(source, flags).source;
		this.flags = flags;
		/** @type {Map<Step, number>} */
		this.numbers = new Map();
		/** @type {Map<string, Position>} */
		this.positions = new Map();
		this.goal = this.step({ next: [] });
		this.start = this.alternatives()(this.goal);
	}

	/** @param {Step} step */
	step(step) {
		if (this.numbers.size >= STATES_MAX)
			throw new SyntaxError('it repeats too much');
		this.numbers.set(step, this.numbers.size);
		return step;
	}

	/** @param {RegExp} token */
	take(token) {
		const found = token.exec(this.rest);

		this.rest = this.rest.slice(found ? found[0].length : 0);
		return found;
	}

	/** @returns {Part} */
	alternatives() {
		/** @type {Part[][]} */
		const choices = [];

		do {
			const parts = [];

			while (/^[^|)]/.test(this.rest))
				parts.push(this.repeated(this.atom()));
			choices.push(parts);
		} while (this.take(/^\|/));
		return next => this.step({ next: choices.map(parts => parts.reduceRight((after, part) => part(after), next)) });
	}

	/** @returns {Part} */
	atom() {
		if (/^(\(\?<?[=!]|\\[1-9k])/.test(this.rest))
			throw new SyntaxError('lookarounds and backreferences are not supported');
		if (this.take(/^\((\?:|\?<\w+>)?/)) {
			const group = this.alternatives();

			this.take(/^\)/);
			return group;
		}

		const anchor = this.take(/^([$^]|\\[bB])/);

		if (anchor)
			return next => this.step({ anchor: anchor[0], next: [next] });

		const [one] = this.take(/^(\[(\\[^]|[^\]\\])*\]|\\(x[\da-f]{2}|u[\da-f]{4}|[^])|[^])/i) || [''];
		const test = new RegExp(one, this.flags);

		return next => this.step({ test, next: [next] });
	}

	/**
	 * @param {Part} part
	 * @returns {Part}
	 */
	repeated(part) {
		const [, sign, low, comma, high] = this.take(/^(?:([*+?])|\{(\d+)(,?)(\d*)\})\??/) || ['', '', '1', '', ''];
		const least = sign ? Number(sign === '+') : Number(low);
		const most = sign === '?' ? 1 : sign || (comma && !high) ? Infinity : Number(high || low);

		return next => {
			let first = most === Infinity ? this.step({ next: [next] }) : next;

			if (most === Infinity)
				first.next.push(part(first));
			for (let i = least; i < most && most < Infinity; i++)
				first = this.step({ next: [part(first), next] });
			for (let i = 0; i < least; i++)
				first = part(first);
			return first;
		};
	}

	/**
	 * @param {Step[]} steps
	 * @param {string} before
	 */
	position(steps, before) {
		const key = `${before}:${steps.map(step => this.numbers.get(step)).sort()}`;
		const position = this.positions.get(key) || { steps, before, moves: new Map() };

		if (this.positions.size >= CACHED_MAX)
			this.positions.clear();
		this.positions.set(key, position);
		return position;
	}

	/**
	 * @param {Position} from
	 * @param {string} character It is '' at the end of the name.
	 */
	move({ steps, before }, character) {
		const after = character && (/\w/.test(character) ? 'a' : ' '), atEdge = (before === 'a') !== (after === 'a');
		/** @type {Record<string, boolean>} */
		const holds = { '^': !before, $: !after, '\\b': atEdge, '\\B': !atEdge };
		const reached = new Set([this.start, ...steps]);
		/** @type {Set<Step>} */
		const taken = new Set();

		for (const { test, anchor, next } of reached)
			if (test ? test.test(character) : !anchor || holds[anchor])
				next.forEach(step => (test ? taken : reached).add(step));
		return reached.has(this.goal) || this.position([...taken], after);
	}

	/** @param {string} name */
	test(name) {
		let position = this.position([], '');

		for (let i = 0; i <= name.length; i++) {
			const character = name.charAt(i), next = position.moves.get(character) || this.move(position, character);

			position.moves.set(character, next);
			if (next === true)
				return true;
			position = next;
		}
		return false;
	}
}
