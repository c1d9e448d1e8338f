// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: node judge.js STOPS. At each stop, on a random chain of calls, it prints the callers that
// V8 itself gives, and then spins in a function named for the stop.
'use strict';

const { writeSync } = require('fs');
const vm = require('vm');

let seed = 1;
let stop = null;

Error.stackTraceLimit = Infinity;
Error.prepareStackTrace = (error, sites) => sites;

function next(depth) {
	seed = (Math.imul(seed, 1103515245) + 12345) | 0;
	if (depth <= 0)
		return stop();
	switch ((seed >>> 16) % 8) {
	case 0: return plain(depth);
	case 1: return shape.method(depth);
	case 2: return Shape.create(depth);
	case 3: return new Box(depth).value;
	case 4: return each(depth);
	case 5: return generate(depth).next().value;
	case 6: return legacy.visit(depth);
	default: return small(depth);
	}
}

function plain(depth) {
	return 1 + next(depth - 1);
}

const tiny = depth => next(depth - 1) + 1;

function small(depth) {
	if (depth & 1)
		return tiny(depth) + 1;
	return tiny(depth) + 2;
}

class Shape {
	method(depth) {
		try {
			return this.#hidden(depth);
		} finally {
			seed++;
		}
	}

	#hidden(depth) {
		return next(depth - 1);
	}

	static create(depth) {
		return next(depth - 1);
	}
}

class Box {
	constructor(depth) {
		this.value = next(depth - 1);
	}
}

function each(depth) {
	let sum = 0;

	[1].forEach(function item(step) {
		sum += next(depth - step);
	});
	return sum;
}

function* generate(depth) {
	yield next(depth - 1);
}

function Legacy() {}

Legacy.prototype.visit = function (depth) {
	return next(depth - 1);
};

const shape = new Shape();
const legacy = new Legacy();

function judge(name) {
	// This makes V8 give up the optimised code that is on the stack.
	if (/[05]9$/.test(name))
		Object.setPrototypeOf(Shape.prototype, {});

	const callers = new Error().stack.slice(2).filter(site => site.getFileName());

	writeSync(1, JSON.stringify({ name, callers: callers.map(site =>
		[site.getFunctionName(), site.getFileName(), site.getLineNumber()]) }) + '\n');
	for (const start = process.cpuUsage(); process.cpuUsage(start).user < 2500;);
	return 0;
}

// The last call has many targets from the start, so the code stays optimised at most stops.
const passes = [() => 0, () => 1, () => 2, () => 3, () => 4, () => 5];

function main(stops) {
	for (let i = 0; i < stops; i++) {
		for (let j = 0; j < 500; j++) {
			stop = passes[j % passes.length];
			next(j % 8);
		}
		stop = vm.runInThisContext(`judge => function stop${i}() { return judge('stop${i}'); }`)(judge);
		next(i % 12);
	}
}

main(process.argv[2]);
