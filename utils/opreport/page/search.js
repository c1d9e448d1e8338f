// SPDX-License-Identifier: GPL-2.0-or-later
// Finds functions by a piece of their name or, if no name has that, by a regular expression.
/* global Pattern */
/* exported search */

// Names that would mean something quite different as an expression: [sleep], f(), operator|=.
const LOOKS_LIKE_A_NAME = /^\[[a-z_ ]+\]$|^[^\\|^$]*(\(\)|\[\])|^[\w:<>, ]*operator ?[-+*/%^&|~!=<>]+$/i;

/**
 * Case is ignored in a text that has no capitals.
 * @param {string[]} names
 * @param {string} text
 * @returns {{marked: Uint8Array, problem: string}}
 */
function search(names, text) {
	const anyCase = text === text.toLowerCase();
	const marked = Uint8Array.from(names, name => Number((anyCase ? name.toLowerCase() : name).includes(text)));

	if (marked.includes(1) || LOOKS_LIKE_A_NAME.test(text) || !/[$^*+?.()[\]{}|\\]/.test(text))
		return { marked, problem: '' };
	try {
		const pattern = new Pattern(text, anyCase ? 'i' : '');

		return { marked: Uint8Array.from(names, name => Number(pattern.test(name))), problem: '' };
	} catch (error) {
		const why = String(error instanceof Error && error.message).replace(/^.*: /, '').toLowerCase();

		return { marked, problem: `No name has this, and it is not a valid regular expression: ${why}` };
	}
}
