// SPDX-License-Identifier: GPL-2.0-or-later
// For "node --require". The process keeps its heap until the FIFO ./linger is opened and closed.
'use strict';

process.on('exit', () => require('fs').readFileSync('linger'));
