// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: node --expose-gc prologues.js. Each line of input is a number of rounds. A round frees the
// code of the last, and runs new functions, which are so short that they often have no frame.
// Function aN calls only bN, which calls only cN, and all are in the file N.js.
'use strict';

const vm = require('vm');

let n = 0;

function make() {
	n++;
	return vm.runInThisContext(`() => {
		function c${n}(x) { return x${' ^ 1'.repeat(n % 7)}; }
		function b${n}(x) { return c${n}(c${n}(c${n}(c${n}(x)))); }
		return function a${n}(x) { for (let i = 0; i < 20000; i++) b${n}(x); };
	}`, { filename: `${n}.js` })();
}

function round() {
	global.gc();
	global.gc();
	for (const run of Array.from({ length: 20 }, make)) run(1);
}

require('readline').createInterface({ input: process.stdin }).on('line', line => {
	for (let i = 0; i < line; i++) round();
	console.log(n);
});
