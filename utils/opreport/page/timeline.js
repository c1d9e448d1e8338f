// SPDX-License-Identifier: GPL-2.0-or-later
// The chart of samples over time. A selected range is [first bin, last bin], or null for all.
/* global fitCanvas */
/* exported Timeline */

class Timeline {
	constructor(canvas, choose) {
		const binAt = event => Math.max(0, Math.min(this.load.length - 1,
			Math.floor(event.offsetX / canvas.clientWidth * this.load.length)));
		const dragged = event => [binAt(this.anchor), binAt(event)].sort((a, b) => a - b);

		Object.assign(this, { canvas, choose, anchor: null });
		canvas.addEventListener('pointerdown', event => {
			this.anchor = { offsetX: event.offsetX };
			canvas.setPointerCapture(event.pointerId);
		});
		canvas.addEventListener('pointermove', event => this.anchor && this.show(this.load, dragged(event)));
		canvas.addEventListener('pointerup', event => {
			if (this.anchor)
				choose(Math.abs(event.offsetX - this.anchor.offsetX) < 3 ? null : dragged(event));
			this.anchor = null;
		});
		canvas.addEventListener('keydown', event => this.handleKey(event));
	}

	handleKey(event) {
		const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];

		if (!step)
			return;

		const [first, last] = this.range ? [this.range[0] + (event.shiftKey ? 0 : step), this.range[1] + step] : [0, 0];

		if (first >= 0 && first <= last && last < this.load.length)
			this.choose([first, last]);
		event.preventDefault();
	}

	show(load, range) {
		const context = fitCanvas(this.canvas), { clientWidth, clientHeight } = this.canvas;
		const peak = Math.max(1, ...load), width = clientWidth / load.length;

		Object.assign(this, { load, range });
		context.fillStyle = getComputedStyle(this.canvas).getPropertyValue('--accent');
		load.forEach((value, bin) => {
			const height = (clientHeight - 3) * value / peak;

			context.globalAlpha = !range || (bin >= range[0] && bin <= range[1]) ? 0.6 : 0.15;
			context.fillRect(bin * width, clientHeight - height, width - (width > 4), height);
		});
	}
}
