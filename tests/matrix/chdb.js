// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: chdb.js DIRECTORY. Puts enough of ClickHouse's HTTP interface before chdb, which is the
// engine as a library, for our commands to run their own statements on it. Prints the URL.
/* eslint-env node */
const { createServer } = require('http');
const { gunzipSync } = require('zlib');
const { writeFileSync } = require('fs');
const { Session } = require('chdb');

const directory = process.argv[2], session = new Session(`${directory}/data`);

async function run(parameters, body) {
	session.query(`USE ${parameters.get('database') || 'default'}`);
	for (const [name, value] of parameters)
		if (name !== 'database' && name !== 'wait_end_of_query')
			session.query(`SET ${name} = '${value}'`);

	const insert = /^(INSERT INTO \w+) FORMAT RowBinary\n/.exec(body.toString('latin1', 0, 100));

	if (insert) {
		writeFileSync(`${directory}/rows`, body.subarray(insert[0].length));
		return session.query(`${insert[1]} FROM INFILE '${directory}/rows' FORMAT RowBinary`);
	}

	const [, statement, format] = /^(.*?)(?: FORMAT (\w+))?$/s.exec(body.toString());

	return (await session.queryAsync(statement, { format: format || 'TabSeparated' })).bytes();
}

let previous = Promise.resolve();
const server = createServer((request, response) => {
	const chunks = [];

	request.on('data', chunk => chunks.push(chunk)).on('end', () => {
		const body = request.headers['content-encoding'] ? gunzipSync(Buffer.concat(chunks)) : Buffer.concat(chunks);

		previous = previous.then(() => run(new URL(request.url, 'http://host').searchParams, body)).then(
			answer => response.end(answer),
			error => response.writeHead(500).end(error.message.slice(error.message.indexOf('Code: '))));
	});
}).listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
