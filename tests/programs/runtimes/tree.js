// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: node tree.js. Each function of the tree is called only by the one whose name it continues,
// as fab is by fa. So a stack shows by itself whether it lacks a frame or has one too many.
const thrown = new Error();
const kept = { next: null };
// A module whose function 1, "run", calls its function 0, which is imported.
const wasm = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(
	'0061736d0100000001060160017f017f020701016d0166000003020100' +
	'0707010372756e00010a0b0109002000100041016a0b', 'hex')), { m: { f: fea } }).exports;

function faa(x, missing) { return missing ?? x + 0.5; }
function fa(x) { return faa(x) + faa(x, 1, 2, 3); }
function fba(x) { kept.next = { x }; }
function fb(x) { [x, x].forEach(fba); }
function fca(x) { this.text = 'aab' + (x & 7); }
function fc(x) { return /(a|b)+\d/.test(new fca(x).text); }
function fda() { throw thrown; }
function fd() { try { fda(); } catch { kept.next = null; } }
function fea(x) { return x + 1; }
function fe(x) { return wasm.run(x); }
function* ffa(x) { yield x; }
function ff(x) { return ffa(x).next().value; }

function f(x) {
	fa(x);
	fb(x);
	fc(x);
	if (x % 2)
		fd();
	fe(x);
	ff(x);
}

function main() {
	for (let i = 0; ; i++) {
		f(i & 0xffff);
		if (i === 6000)
			require('fs').writeSync(1, 'ready\n');
	}
}

main();
