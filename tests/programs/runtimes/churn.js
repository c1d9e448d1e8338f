// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: node --expose-gc churn.js MILLISECONDS. Short-lived threads make, optimise and drop code and
// closures. Function aN calls only bN, which calls only cN, and all are in the file N.js.
'use strict';

const vm = require('vm');
const { Worker, isMainThread, workerData } = require('worker_threads');

const start = process.cpuUsage();

function churn(first) {
	for (let n = first; n < first + 20; n++) {
		const make = vm.runInThisContext(`() => {
			function c${n}(x) { for (let i = 0; i < 30; i++) x = [x + i, {}][0] | 0; return x; }
			function b${n}(x) { return c${n}(x) + c${n}(x + 1) | 0; }
			return function a${n}(x) { for (let i = 0; i < 20; i++) x = b${n}(x); return x; };
		}`, { filename: `${n}.js` });

		for (let i = 0; i < 20 << n % 5; i++) make()(i);
		if (n % 4 === 0) global.gc();
	}
}

function hasTime() {
	return process.cpuUsage(start).user < 1000 * process.argv[2];
}

function startThread(first) {
	if (hasTime())
		new Worker(__filename, { workerData: first }).on('exit', () => startThread(first + 100));
}

function churnOn(first) {
	churn(first);
	if (hasTime())
		setImmediate(churnOn, first + 20);
}

if (isMainThread) {
	startThread(1e6);
	churnOn(0);
} else {
	churn(workerData);
}
