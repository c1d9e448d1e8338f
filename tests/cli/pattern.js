// SPDX-License-Identifier: GPL-2.0-or-later
// Compares the page's regular expressions with node's own, on random ones.
/* eslint-env node */
const fs = require('fs');

const Pattern = new Function(`${fs.readFileSync(process.argv[2])}; return Pattern;`)();
let seed = 1;

function pick(choices) {
	seed = seed * 48271 % 2147483647;
	return choices[seed % choices.length];
}

function expression(depth) {
	const atom = () => pick(depth ? [0, 0, 1] : [0]) ? `(${expression(depth - 1)})` : pick(['a', 'b', 'B', '.', '[ab]', '[^a]', '\\w', '\\(', ' ']);
	const part = () => pick([0, 0, 0, 0, 1]) ? pick(['^', '$', '\\b', '\\B']) : atom() + pick(['', '', '*', '+', '?', '{2}', '{1,2}', '{2,}', '*?']);

	return Array.from({ length: pick([1, 1, 2]) }, () => Array.from({ length: pick([0, 1, 2, 3]) }, part).join('')).join('|') || 'a';
}

for (let round = 0; round < 2000; round++) {
	const source = expression(2), flags = pick(['', 'i']), ours = new Pattern(source, flags), theirs = new RegExp(source, flags);

	for (let i = 0; i < 20; i++) {
		const name = Array.from({ length: i % 7 }, () => pick([...'abB( '])).join('');

		if (ours.test(name) !== theirs.test(name))
			throw new Error(`/${source}/${flags} on '${name}'`);
	}
}
