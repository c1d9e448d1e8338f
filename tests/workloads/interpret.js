// SPDX-License-Identifier: GPL-2.0-or-later
// Parses, matches, sorts, throws and compresses, so that all of V8's tiers and its runtime run.
const zlib = require("zlib");

function records(n) {
	return Array.from({ length: n }, (_, i) => ({ id: i, name: `item-${i * 7919 % n}`, tags: [i % 7, i % 11] }));
}

function checked(record) {
	if (record.id % 50 === 0)
		throw new RangeError(record.name);
	return /-(\d*)7$/.test(record.name);
}

function round(n) {
	const text = JSON.stringify(records(n));
	const kept = new Map();

	for (const record of JSON.parse(text).sort((a, b) => a.name.localeCompare(b.name))) {
		try {
			kept.set(record.name, checked(record));
		} catch (error) {
			kept.set(error.message, false);
		}
	}
	return kept.size + zlib.deflateSync(text).length;
}

let sum = 0;

for (let i = 0; i < 60; i++)
	sum += round(10000) + new Function("x", `let s = 0; while (x--) s += x % ${i + 2}; return s;`)(1e6);
console.log(sum);
