// SPDX-License-Identifier: GPL-2.0-or-later
// The one tooltip, and what it says of a frame.
/* global element, byId, percent, counted, duration, spanText, changeText */
/* exported showTooltip, swatch, amount, describeBox */

/**
 * @param {(Node|string)[]} content It is empty to hide the tooltip.
 * @param {number} x
 * @param {number} y
 */
function showTooltip(content, x, y) {
	const tooltip = byId('tooltip', HTMLElement);

	tooltip.hidden = !content.length;
	tooltip.replaceChildren(...content);
	tooltip.style.left = '0';
	tooltip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
	tooltip.style.top = `${y + 20 + tooltip.offsetHeight > innerHeight ? Math.max(0, y - 8 - tooltip.offsetHeight) : y + 20}px`;
}

/** @param {string} colour */
function swatch(colour) {
	const made = element('i', { className: 'swatch' });

	made.style.background = colour;
	return made;
}

/**
 * @param {Model} model
 * @param {number} value
 */
function amount(model, value, side = 0) {
	return `${counted(value, model.unit)} (${percent(model.share(value, side))})`;
}

/** @param {?Box} box */
function describeBox(box) {
	if (!box)
		return [];

	const { frame, narrow } = box, { model } = frame, { name, kind } = model.image(frame.fn);
	const [value, old] = (narrow || [frame]).reduce((sums, one) => [sums[0] + one.value, sums[1] + one.old], [0, 0]);
	const lines = narrow ?
		[element('b', {}, counted(narrow.length, 'narrow frames')), element('div', { className: 'faint' }, 'The table and the search have them.')] :
		[element('b', {}, model.name(frame.fn)), element('div', { className: 'faint' }, frame.fn < 0 ? '' : `${name} ${kind}`)];
	const { count, peak } = narrow ? { count: 0, peak: 0 } : frame.waits;

	lines.push(element('div', {}, amount(model, value)));
	if (count)
		lines.push(element('div', {}, `${counted(count, 'waits')}, the longest ${duration(peak / 1000)}`));
	if (frame.span) {
		lines.push(element('div', {}, `about ${duration(frame.width)}, ${spanText([Math.floor(frame.span[0]), Math.ceil(frame.span[1])], false)}`));
	} else if (model.compared) {
		const difference = model.change(value, old);

		lines.push(element('div', {}, `before: ${amount(model, old, 1)} `, changeText(difference),
			difference.noise ? ' within sampling noise' : ' points'));
	}
	return lines;
}
