// SPDX-License-Identifier: GPL-2.0-or-later
// The flame graph. It grows downwards, and only the rows that are scrolled into view are painted.
/* exported Flame, fitCanvas, kindColour, changeColour, KINDS */

// In CSS pixels. Narrower frames are not drawn.
const ROW_HEIGHT = 18, MIN_WIDTH = 0.6;

// The hue and saturation for each kind of image, and for each language.
const KINDS = {
	program: [32, 92], library: [150, 42], kernel: [212, 70], jit: [275, 60], truncated: [0, 85],
	unknown: [0, 0], guest: [280, 25], mark: [190, 25], thread: [220, 10],
	python: [54, 85], java: [76, 70], javascript: [112, 62], wasm: [176, 65], php: [244, 75], ruby: [332, 72],
};

function isDark() {
	return document.documentElement.dataset.theme === 'dark';
}

// A hash of the name varies the shade, so that neighbouring frames can be told apart.
function kindColour(kind, name = '') {
	const [hue, saturation] = KINDS[kind];
	let hash = 0;

	for (let i = 0; i < name.length && i < 40; i++)
		hash = (hash * 31 + name.charCodeAt(i)) % 1009;
	return isDark() ? `hsl(${hue + hash % 13 - 6} ${saturation * 0.7}% ${29 + hash % 8}%)` :
		`hsl(${hue + hash % 13 - 6} ${saturation}% ${70 + hash % 10}%)`;
}

// Blue for a frame that shrank and red for one that grew. Strength runs from -1 (gone) to 1 (new).
function changeColour(strength) {
	const depth = strength ? 0.3 + 0.7 * Math.min(1, Math.abs(strength)) : 0;

	return `hsl(${strength > 0 ? 2 : 215} ${strength ? 80 : 0}% ${isDark() ? 22 + 20 * depth : 90 - 26 * depth}%)`;
}

// Clears the canvas, matches it to the screen's resolution, and returns a context in CSS pixels.
function fitCanvas(canvas) {
	const context = canvas.getContext('2d');

	canvas.width = canvas.clientWidth * devicePixelRatio;
	canvas.height = canvas.clientHeight * devicePixelRatio;
	context.scale(devicePixelRatio, devicePixelRatio);
	return context;
}

class Flame {
	// "on" holds the callbacks zoom(frame), select(frame) and hover(frame, x, y).
	constructor(canvas, on) {
		Object.assign(this, { canvas, on, rows: [], cursor: null, marked: null });
		this.scroller = canvas.parentNode.parentNode;
		this.scroller.addEventListener('scroll', () => this.paint());
		canvas.addEventListener('mousemove', event => on.hover(this.frameAt(event), event.clientX, event.clientY));
		canvas.addEventListener('mouseleave', () => on.hover(null));
		canvas.addEventListener('blur', () => this.moveTo(null));
		canvas.addEventListener('click', event => this.frameAt(event) && on.zoom(this.frameAt(event)));
		canvas.addEventListener('keydown', event => this.handleKey(event));
	}

	// Lays the graph out so that "zoomed" fills the width. "marked" flags the search's matches.
	show(zoomed, marked) {
		const width = this.canvas.clientWidth, moved = this.zoomed !== zoomed;
		const pending = [{ frame: zoomed, x: 0, width }];

		Object.assign(this, { zoomed, marked, rows: [] });
		for (let frame = zoomed.parent; frame; frame = frame.parent)
			this.rows[frame.depth] = [{ frame, x: 0, width }];
		for (const box of pending) {
			let x = box.x;

			(this.rows[box.frame.depth] = this.rows[box.frame.depth] || []).push(box);
			for (const frame of box.frame.children) {
				const childWidth = width * frame.width / zoomed.width;

				if (childWidth < MIN_WIDTH)
					break;
				pending.push({ frame, x, width: childWidth });
				x += childWidth;
			}
		}
		this.canvas.style.height = `${this.scroller.clientHeight}px`;
		this.canvas.parentNode.style.height = `${Math.max(this.rows.length * ROW_HEIGHT, this.scroller.clientHeight)}px`;
		if (moved)
			this.scroller.scrollTop = (zoomed.depth - 3) * ROW_HEIGHT;
		this.paint();
	}

	colour(frame) {
		const model = frame.model;

		if (this.marked && this.marked[frame.fn])
			return isDark() ? '#a8329b' : '#f08be0';
		if (!model.data.old)
			return kindColour(model.image(frame.fn).kind, model.name(frame.fn));

		const { points, noise } = model.change(frame.value, frame.old);

		return changeColour(noise ? 0 : points / 50 / frame.width);
	}

	paint() {
		const context = fitCanvas(this.canvas), top = this.scroller.scrollTop;
		const ink = getComputedStyle(this.canvas).color;
		const last = Math.min(this.rows.length, (top + this.canvas.clientHeight) / ROW_HEIGHT);

		context.font = '12px system-ui, sans-serif';
		context.textBaseline = 'middle';
		context.strokeStyle = ink;
		for (let depth = Math.floor(top / ROW_HEIGHT); depth < last; depth++) {
			const y = depth * ROW_HEIGHT - top;

			for (const { frame, x, width } of this.rows[depth]) {
				const dim = depth < this.zoomed.depth || (this.marked && !this.marked[frame.fn]);

				context.globalAlpha = dim ? 0.55 : 1;
				context.fillStyle = this.colour(frame);
				context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
				context.globalAlpha = 1;
				if (frame === this.cursor)
					context.strokeRect(x + 0.5, y + 0.5, width - 1, ROW_HEIGHT - 2);
				if (width < 28)
					continue;

				const name = frame.model.name(frame.fn).slice(0, 400);
				let room = Math.floor(name.length * (width - 8) / context.measureText(name).width);

				room -= room < name.length ? 2 : 0;
				context.fillStyle = ink;
				context.fillText(room < name.length ? `${name.slice(0, Math.max(room, 1))}…` : name,
					x + 3, y + ROW_HEIGHT / 2, width - 6);
			}
		}
	}

	frameAt(event) {
		const row = this.rows[Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT)] || [];
		const box = row.find(({ x, width }) => event.offsetX >= x && event.offsetX < x + width);

		return box && box.frame;
	}

	moveTo(frame) {
		const box = frame && (this.rows[frame.depth] || []).find(other => other.frame === frame);
		const { scroller } = this, corner = this.canvas.getBoundingClientRect();

		this.cursor = box ? frame : null;
		if (box) {
			scroller.scrollTop = Math.min(frame.depth * ROW_HEIGHT,
				Math.max(scroller.scrollTop, (frame.depth + 1) * ROW_HEIGHT - scroller.clientHeight));
			this.on.select(frame);
		}
		this.on.hover(this.cursor, box && corner.left + box.x,
			box && corner.top + frame.depth * ROW_HEIGHT - scroller.scrollTop);
		this.paint();
	}

	handleKey(event) {
		const shown = frame => (this.rows[frame.depth] || []).map(box => box.frame);
		const from = this.cursor && shown(this.cursor).includes(this.cursor) ? this.cursor : this.zoomed;
		const row = shown(from), index = row.indexOf(from);
		const moves = {
			ArrowLeft: row[index - 1],
			ArrowRight: row[index + 1],
			ArrowUp: from.parent,
			ArrowDown: shown({ depth: from.depth + 1 }).find(frame => frame.parent === from),
		};

		if (event.key in moves)
			this.moveTo(moves[event.key] || from);
		else if (event.key === 'Enter')
			this.on.zoom(from);
		else if (event.key === 'Backspace')
			this.on.zoom(this.zoomed.parent || this.zoomed);
		else
			return;
		event.preventDefault();
	}
}
