// SPDX-License-Identifier: GPL-2.0-or-later
// The flame graph. It grows downwards, and only the rows that are scrolled into view are painted.
/* global isDark, kindColour, changeColour, fitCanvas */
/* exported Flame */

// In CSS pixels. Narrower frames are drawn as one, which has no frames below it.
const ROW_HEIGHT = 18, MIN_WIDTH = 0.6;

/**
 * @typedef {object} Box
 * @property {Frame} frame If the box stands for several, the first of them.
 * @property {number} x
 * @property {number} width
 * @property {Frame[]} [narrow] All that it stands for.
 *
 * @typedef {object} FlameEvents
 * @property {(frame: Frame) => void} zoom
 * @property {(frame: Frame) => void} select
 * @property {(box: ?Box, x: number, y: number) => void} hover
 */

class Flame {
	/**
	 * @param {HTMLCanvasElement} canvas
	 * @param {HTMLElement} scroller Holds the canvas, within an element as tall as the graph.
	 * @param {FlameEvents} on
	 */
	constructor(canvas, scroller, on) {
		this.canvas = canvas;
		this.scroller = scroller;
		this.on = on;
		/** @type {Box[][]} */
		this.rows = [];
		/** @type {?Frame} */
		this.zoomed = null;
		/** @type {?Frame} The frame that the keyboard is at. */
		this.cursor = null;
		/** @type {?Uint8Array} By function, the search's matches. */
		this.marked = null;
		this.selected = -1;
		/** @type {?MouseEvent} */
		this.pointer = null;
		// The lines around the graph come and go, and it takes the height that is left.
		new ResizeObserver(() => this.show(this.zoomed, this.marked, this.selected)).observe(scroller, { box: 'border-box' });
		scroller.addEventListener('scroll', () => {
			this.paint();
			this.hover();
		});
		canvas.addEventListener('mousemove', event => this.pointAt(event));
		canvas.addEventListener('mouseleave', () => this.pointAt(null));
		canvas.addEventListener('blur', () => this.moveTo(null));
		canvas.addEventListener('click', event => this.handleClick(event));
		canvas.addEventListener('keydown', event => this.handleKey(event));
	}

	/**
	 * @param {Box} box
	 * @param {number} scale Pixels for a frame's width of 1.
	 * @returns {Box[]}
	 */
	childBoxes({ frame: parent, x: left }, scale) {
		const boxes = [];
		let x = left;

		for (const [index, frame] of parent.children.entries()) {
			const width = frame.width * scale;

			if (frame.span && parent.span) {
				boxes.push({ frame, x: left + (frame.span[0] - parent.span[0]) * scale, width });
			} else if (width >= MIN_WIDTH) {
				boxes.push({ frame, x, width });
				x += width;
			} else {
				const narrow = parent.children.slice(index);

				boxes.push({ frame, x, width: scale * narrow.reduce((sum, other) => sum + other.width, 0), narrow });
				break;
			}
		}
		return boxes.filter(box => box.width >= MIN_WIDTH / (box.frame.span ? 20 : 1));
	}

	/**
	 * Lays the graph out so that a frame fills the width.
	 * @param {?Frame} zoomed
	 * @param {?Uint8Array} marked
	 * @param {number} selected A function whose frames are outlined, or -1.
	 */
	show(zoomed, marked, selected) {
		const { scroller } = this, width = this.canvas.clientWidth;
		const moved = !zoomed || !this.zoomed || `${this.zoomed.path} ${this.zoomed.span}` !== `${zoomed.path} ${zoomed.span}`;
		/** @type {Box[]} */
		const pending = zoomed && zoomed.width ? [{ frame: zoomed, x: 0, width }] : [];

		Object.assign(this, { zoomed, marked, selected, rows: [] });
		for (let frame = zoomed && zoomed.parent; frame; frame = frame.parent)
			this.rows[frame.depth] = [{ frame, x: 0, width }];
		for (const box of pending) {
			(this.rows[box.frame.depth] = this.rows[box.frame.depth] || []).push(box);
			for (const child of box.narrow ? [] : this.childBoxes(box, width / pending[0].frame.width))
				pending.push(child);
		}
		this.canvas.style.height = `${scroller.clientHeight}px`;
		/** @type {HTMLElement} */ (this.canvas.parentNode).style.height =
			`${Math.max(this.rows.length * ROW_HEIGHT, scroller.clientHeight)}px`;
		if (moved)
			scroller.scrollTop = zoomed ? this.firstRow(zoomed) * ROW_HEIGHT : 0;
		this.paint();
		this.hover();
	}

	/**
	 * Where to start looking: just above the zoomed frame, unless all in view would be one trunk.
	 * @param {Frame} zoomed
	 */
	firstRow(zoomed) {
		const { clientWidth, clientHeight } = this.canvas, top = Math.max(0, zoomed.depth - 3);
		const fork = this.rows.findIndex(row => row.every(box => box.width < 0.9 * clientWidth));

		return (fork - top + 1) * ROW_HEIGHT > clientHeight ? fork - 3 : top;
	}

	/** @param {Box} box */
	isMarked({ frame, narrow }) {
		const { marked } = this;

		return marked && (narrow || [frame]).some(other => marked[other.fn]);
	}

	/** @param {Box} box */
	colour(box) {
		const { frame } = box, { model } = frame;

		if (this.isMarked(box))
			return isDark() ? '#a8329b' : '#f08be0';
		if (box.narrow)
			return kindColour('thread');
		if (!model.compared || frame.span)
			return kindColour(model.image(frame.fn).kind, model.name(frame.fn));

		const { points, noise } = model.change(frame.value, frame.old);

		return changeColour(noise ? 0 : points / 50 / frame.width);
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {Box} box
	 * @param {number} y
	 */
	paintLabel(context, { frame, x, width, narrow }, y) {
		const name = narrow ? `${narrow.length.toLocaleString('en')} narrow frames` : frame.model.name(frame.fn).slice(0, 400);
		let room = Math.floor(name.length * (width - 8) / context.measureText(name).width);

		room -= room < name.length ? 2 : 0;
		context.fillText(room < name.length ? `${name.slice(0, Math.max(room, 1))}…` : name, x + 3, y + ROW_HEIGHT / 2, width - 6);
	}

	paint() {
		const context = fitCanvas(this.canvas), top = this.scroller.scrollTop, style = getComputedStyle(this.canvas);
		const last = Math.min(this.rows.length, (top + this.canvas.clientHeight) / ROW_HEIGHT);
		const ink = style.color, accent = style.getPropertyValue('--accent');

		context.font = '12px system-ui, sans-serif';
		context.textBaseline = 'middle';
		for (let depth = Math.floor(top / ROW_HEIGHT); this.zoomed && depth < last; depth++) {
			const y = depth * ROW_HEIGHT - top;

			for (const box of this.rows[depth] || []) {
				const { frame, x, width } = box;

				context.globalAlpha = depth < this.zoomed.depth || (this.marked && !this.isMarked(box)) ? 0.55 : 1;
				context.fillStyle = this.colour(box);
				context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
				context.globalAlpha = 1;
				if (!box.narrow && (frame === this.cursor || (frame.fn === this.selected && frame.parent))) {
					context.strokeStyle = frame === this.cursor ? ink : accent;
					context.lineWidth = 2;
					context.strokeRect(x + 1, y + 1, Math.max(width - 3, 0.1), ROW_HEIGHT - 3);
				}
				context.fillStyle = ink;
				if (width >= 28)
					this.paintLabel(context, box, y);
			}
		}
	}

	/** @param {MouseEvent} event */
	boxAt({ clientX, clientY }) {
		const corner = this.canvas.getBoundingClientRect(), at = clientX - corner.left;
		const row = this.rows[Math.floor((clientY - corner.top + this.scroller.scrollTop) / ROW_HEIGHT)] || [];

		return row.find(({ x, width }) => at >= x && at < x + width) || null;
	}

	/** @param {?Frame} frame */
	boxOf(frame) {
		return (frame && this.rows[frame.depth] || []).find(box => box.frame === frame && !box.narrow) || null;
	}

	/** @param {?MouseEvent} event */
	pointAt(event) {
		this.pointer = event;
		if (event)
			this.hover();
		else
			this.on.hover(null, 0, 0);
	}

	// Says anew what is under the pointer, or else at the keyboard's frame.
	hover() {
		const { pointer } = this, box = pointer ? this.boxAt(pointer) : this.boxOf(this.cursor);
		const corner = this.canvas.getBoundingClientRect();

		if (pointer || !box)
			this.on.hover(box, pointer ? pointer.clientX : 0, pointer ? pointer.clientY : 0);
		else
			this.on.hover(box, corner.left + box.x, corner.top + box.frame.depth * ROW_HEIGHT - this.scroller.scrollTop);
	}

	/** @param {number} depth */
	scrollTo(depth) {
		const { scroller } = this;

		scroller.scrollTop = Math.min(depth * ROW_HEIGHT, Math.max(scroller.scrollTop, (depth + 1) * ROW_HEIGHT - scroller.clientHeight));
	}

	/**
	 * Scrolls to the widest box that passes a test, if there is one.
	 * @param {(box: Box) => unknown} wanted
	 */
	reveal(wanted) {
		const found = this.rows.flat().filter(wanted);

		if (found.length)
			this.scrollTo(found.reduce((best, box) => box.width > best.width ? box : best).frame.depth);
	}

	/** @param {?Frame} frame */
	moveTo(frame) {
		this.cursor = this.boxOf(frame) ? frame : null;
		if (this.cursor) {
			this.pointer = null;
			this.scrollTo(this.cursor.depth);
			this.on.select(this.cursor);
		}
		this.paint();
		this.hover();
	}

	/**
	 * The second click of a double click would fall on whatever the first had moved there.
	 * @param {MouseEvent} event
	 */
	handleClick(event) {
		const box = event.detail < 2 && this.boxAt(event);

		if (box && !box.narrow)
			this.on.zoom(box.frame);
	}

	/** @param {KeyboardEvent} event */
	handleKey(event) {
		const { zoomed } = this;

		if (!zoomed)
			return;

		const shown = (/** @type {number} */ depth) => (this.rows[depth] || []).filter(box => !box.narrow).map(box => box.frame);
		const from = this.boxOf(this.cursor) && this.cursor || zoomed;
		const row = shown(from.depth), index = row.indexOf(from);
		/** @type {Record<string, ?Frame|undefined>} */
		const moves = {
			ArrowLeft: row[index - 1],
			ArrowRight: row[index + 1],
			ArrowUp: from.parent,
			ArrowDown: shown(from.depth + 1).find(frame => frame.parent === from),
		};

		if (event.key in moves)
			this.moveTo(moves[event.key] || from);
		else if (event.key === 'Enter')
			this.on.zoom(from);
		else if (event.key === 'Backspace')
			this.on.zoom(zoomed.parent || zoomed);
		else
			return;
		event.preventDefault();
	}
}
