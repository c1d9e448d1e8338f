// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: node split.js MILLISECONDS. Mixer.mix runs three times as much for heavy as for light.
'use strict';

class Mixer {
	mix(x, rounds) {
		for (let i = 0; i < rounds; i++) x = (Math.imul(x, x + i) ^ (x >>> 3)) | 0; // hot
		return x;
	}
}

const mixer = new Mixer();

function light(x, rounds) {
	return mixer.mix(x, rounds); // light's call
}

function heavy(x, rounds) {
	return mixer.mix(x, 3 * rounds); // heavy's call
}

// A fixed number of rounds could keep step with the sampling timer.
function both(x) {
	const rounds = 100 + Math.random() * 300 | 0;

	for (let i = 0; i < 50; i++) x = heavy(light(x, rounds), rounds);
	return x;
}

function run(x, milliseconds) {
	const start = process.cpuUsage();

	while (process.cpuUsage(start).user < 1000 * milliseconds)
		for (let i = 0; i < 20; i++) x = both(x);
}

run(1, 100);
require('fs').writeSync(1, 'ready\n');
run(1, process.argv[2]);
