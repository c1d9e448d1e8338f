// SPDX-License-Identifier: GPL-2.0-or-later
// The colours of frames, applications and threads' states, in both themes, and canvases to use them on.
/* exported KINDS, isDark, kindColour, changeColour, layerColour, stateColour, fitCanvas */

/** @type {Record<string, [number, number]>} The hue and saturation for each kind of image, and for each language. */
const KINDS = {
	program: [32, 92], library: [150, 42], kernel: [212, 70], jit: [275, 60], truncated: [0, 85],
	unknown: [0, 0], guest: [280, 25], mark: [190, 25], thread: [220, 10],
	python: [54, 85], java: [76, 70], javascript: [112, 62], wasm: [176, 65], php: [244, 75], ruby: [332, 72],
};
const LAYER_HUES = [215, 28, 150, 330, 265, 52, 185, 5];

function isDark() {
	return document.documentElement.dataset.theme === 'dark';
}

/**
 * A hash of the name varies the shade, so that neighbouring frames can be told apart.
 * @param {string} kind
 */
function kindColour(kind, name = '') {
	const [hue, saturation] = KINDS[kind];
	let hash = 0;

	for (let i = 0; i < name.length && i < 40; i++)
		hash = (hash * 31 + name.charCodeAt(i)) % 1009;
	return isDark() ? `hsl(${hue + hash % 13 - 6} ${saturation * 0.7}% ${29 + hash % 8}%)` :
		`hsl(${hue + hash % 13 - 6} ${saturation}% ${70 + hash % 10}%)`;
}

/**
 * Blue for a frame that shrank and red for one that grew.
 * @param {number} strength From -1 (gone) to 1 (new).
 */
function changeColour(strength) {
	const depth = strength ? 0.3 + 0.7 * Math.min(1, Math.abs(strength)) : 0;

	return `hsl(${strength > 0 ? 2 : 215} ${strength ? 80 : 0}% ${isDark() ? 22 + 20 * depth : 90 - 26 * depth}%)`;
}

/** @param {number} rank Of an application. The smaller ones are all grey. */
function layerColour(rank) {
	return rank in LAYER_HUES ? `hsl(${LAYER_HUES[rank]} 62% ${isDark() ? 52 : 58}%)` : `hsl(0 0% ${isDark() ? 42 : 68}%)`;
}

/** @param {number} state As in a Group. */
function stateColour(state) {
	return (isDark() ? ['#3d9163', '#39424e', '#c07f2a'] : ['#6cc392', '#d3dae3', '#f3b04f'])[state];
}

/**
 * Clears the canvas, matches it to the screen's resolution, and returns a context in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
function fitCanvas(canvas) {
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));

	canvas.width = canvas.clientWidth * devicePixelRatio;
	canvas.height = canvas.clientHeight * devicePixelRatio;
	context.scale(devicePixelRatio, devicePixelRatio);
	return context;
}
