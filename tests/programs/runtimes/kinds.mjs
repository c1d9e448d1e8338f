// SPDX-License-Identifier: GPL-2.0-or-later
// Takes turns in each kind of code that has a name of its own, so that one late reading loses none.
import { Worker, isMainThread } from 'worker_threads';

function repeat(work) {
	for (const start = process.cpuUsage(); process.cpuUsage(start).user < 4e4;) work();
}

function count() {
	let x = 0;

	for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0;
	return x;
}

// None of these brackets counts: }
const decoys = [/[/}]\//, '}', `${{ a: '`' }.a}}`, 4 / 2, '/'];

class Größe extends Object {
	mißt𝒳() { return count() + decoys.length; }
}

const Nameless = class {
	get area() { return count(); }
};

const text = 'ab'.repeat(5000);
const match = () => /(a|b)+c$/.test(text.slice(0, 300));
const sort = () => [...text].sort(function compare(a, b) { return a < b ? -1 : 1; });

const sized = bytes => [bytes.length, ...bytes];
const string = name => sized([...Buffer.from(name)]);
const list = (...items) => [items.length, ...items.flat()];
const section = (id, bytes) => [id, ...sized(bytes)];
const body = (...code) => sized([0, ...code, 0x0b]);
const [GET, TEE, CONST, SUB, LOOP, BRANCH_IF, CALL] = [0x20, 0x22, 0x41, 0x6b, 0x03, 0x0d, 0x10];

// Function 1 is exported, 2 has no name, and 3 is in the name section. It ends by calling back.
const { exported } = new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array([
	0, ...Buffer.from('asm'), 1, 0, 0, 0,
	...section(1, list([0x60, 1, 0x7f, 0])),
	...section(2, list([...string('js'), ...string('back'), 0, 0])),
	...section(3, list(0, 0, 0)),
	...section(7, list([...string('exported'), 0, 1])),
	...section(10, list(body(GET, 0, CALL, 2), body(GET, 0, CALL, 3),
		body(LOOP, 0x40, GET, 0, CONST, 1, SUB, TEE, 0, BRANCH_IF, 0, 0x0b, GET, 0, CALL, 0))),
	...section(0, [...string('name'), ...section(1, list([3, ...string('spin')]))]),
])), { js: { back: function back() { count(); } } }).exports;

for (let turn = 0; isMainThread && turn < 3; turn++) {
	repeat(() => new Größe().mißt𝒳());
	repeat(() => new Nameless().area);
	repeat(match);
	repeat(sort);
	repeat(function callWasm() { exported(3e5); });
	await null;
	repeat(function resumed() { count(); });
	await new Promise(resolve => new Worker(new URL(import.meta.url), { execArgv: [] }).on('exit', resolve));
}
if (!isMainThread)
	repeat(function inWorker() { count(); });
