// SPDX-License-Identifier: GPL-2.0-or-later
// A strip of stacked bars over time, on which a stretch can be dragged out or chosen by keyboard.
/* global fitCanvas */
/* exported Strip */

const DRAG_MIN = 3; // pixels

/**
 * @typedef {object} Stacked
 * @property {Bars} bars
 * @property {{colour: string, heights: Float64Array}[]} layers From the bottom up.
 * @property {number} [peak] The height that fills the strip; by default, that of the highest bar.
 * @property {?Span} range
 * @property {?Span} old
 *
 * @typedef {object} StripEvents
 * @property {(span: Span, withShift: boolean) => void} drag
 * @property {(bar: number, x: number, y: number) => void} hover The bar is -1 for none.
 * @property {() => void} [click]
 * @property {(span: Span) => void} [step] The arrow keys have moved the range.
 */

class Strip {
	/**
	 * @param {HTMLCanvasElement} canvas
	 * @param {StripEvents} on
	 */
	constructor(canvas, on) {
		this.canvas = canvas;
		this.on = on;
		/** @type {Stacked} */
		this.shown = { bars: { from: 0, step: 1, n: 1 }, layers: [], range: null, old: null };
		/** @type {?number} Where the drag began. */
		this.anchor = null;
		/** @type {?Span} */
		this.dragged = null;
		canvas.addEventListener('pointerdown', event => {
			this.anchor = event.button ? null : event.clientX;
			canvas.setPointerCapture(event.pointerId);
		});
		canvas.addEventListener('pointermove', event => {
			this.dragTo(event);
			on.hover(this.barAt(event.clientX), event.clientX, event.clientY);
		});
		canvas.addEventListener('pointerleave', () => on.hover(-1, 0, 0));
		canvas.addEventListener('pointercancel', () => this.endDrag());
		canvas.addEventListener('pointerup', event => this.release(event));
		canvas.addEventListener('keydown', event => this.handleKey(event));
	}

	/** @param {number} x */
	barAt(x) {
		const { left, width } = this.canvas.getBoundingClientRect(), { n } = this.shown.bars;

		return Math.max(0, Math.min(n - 1, Math.floor((x - left) / width * n)));
	}

	/** @param {PointerEvent} event */
	dragTo({ clientX }) {
		const { anchor } = this, { from, step } = this.shown.bars;

		if (anchor === null || (!this.dragged && Math.abs(clientX - anchor) < DRAG_MIN))
			return;
		this.dragged = [from + step * this.barAt(Math.min(anchor, clientX)), from + step * (this.barAt(Math.max(anchor, clientX)) + 1)];
		this.paint();
	}

	endDrag() {
		this.anchor = this.dragged = null;
		this.paint();
	}

	/** @param {PointerEvent} event */
	release(event) {
		this.dragTo(event);

		const { anchor, dragged, on } = this;

		this.endDrag();
		if (dragged)
			on.drag(dragged, event.shiftKey);
		else if (anchor !== null && on.click)
			on.click();
	}

	/** @param {KeyboardEvent} event */
	handleKey(event) {
		const { bars: { from, step, n }, range } = this.shown;
		const by = step * (Number(event.key === 'ArrowRight') - Number(event.key === 'ArrowLeft'));

		if (event.key === 'Enter' && range) {
			this.on.drag(range, false);
		} else if (by && this.on.step) {
			const fillsAll = !range || (range[0] <= from && range[1] > from + step * (n - 1));
			const [start, end] = fillsAll ? [from, from + step] : [range[0] + (event.shiftKey ? 0 : by), range[1] + by];

			if (start >= from && start < end && end <= from + step * n)
				this.on.step([start, end]);
		} else {
			return;
		}
		event.preventDefault();
	}

	/** @param {Stacked} shown */
	show(shown) {
		this.shown = shown;
		this.paint();
	}

	paint() {
		const context = fitCanvas(this.canvas), { clientWidth, clientHeight } = this.canvas;
		const { bars: { from, step, n }, layers, old } = this.shown, range = this.dragged || this.shown.range;
		const sums = new Float64Array(n).map((_, bar) => layers.reduce((sum, layer) => sum + layer.heights[bar], 0));
		const peak = this.shown.peak || 1.05 * Math.max(...sums) || 1, width = clientWidth / n;
		const style = getComputedStyle(this.canvas), edge = (/** @type {number} */ bar) => Math.round(bar * width);

		for (let bar = 0; bar < n; bar++) {
			const time = from + bar * step, scale = clientHeight / Math.max(peak, sums[bar]);
			let bottom = clientHeight;

			context.globalAlpha = !range || [range, old].some(span => span && time + step > span[0] && time < span[1]) ? 1 : 0.4;
			for (const { colour, heights } of layers) {
				const height = heights[bar] * scale;

				context.fillStyle = colour;
				context.fillRect(edge(bar), bottom -= height, Math.max(1, edge(bar + 1) - edge(bar) - Number(width > 6)), height);
			}
		}
		context.globalAlpha = 1;
		context.lineWidth = 2;
		for (const span of [old, range]) {
			const [left, right] = (span || [from, from + n * step]).map(time => (time - from) / step * width);

			context.strokeStyle = style.getPropertyValue(span === old ? '--faint' : '--ink');
			context.setLineDash(span === old ? [4, 3] : []);
			if (left > width || right < clientWidth - width)
				context.strokeRect(left, 1, right - left, clientHeight - 2);
		}
	}
}
