// login SECONDS: an HTTP service under its own load, one of whose handlers blocks the event loop.
const { pbkdf2Sync } = require('node:crypto');
const { createServer, get } = require('node:http');
const { setTimeout: sleep } = require('node:timers/promises');

function checkPassword(password) {
  return pbkdf2Sync(password, 'salt', 30000, 32, 'sha512').toString('hex');
}

const server = createServer((request, response) =>
  response.end(request.url === '/login' ? checkPassword('secret') : 'ok'),
);
server.listen(0, '127.0.0.1', async () => {
  const fetchPath = (path) =>
    new Promise((done) =>
      get({ host: '127.0.0.1', port: server.address().port, path }, (reply) => reply.resume().on('end', done)),
    );
  for (const end = Date.now() + 1000 * process.argv[2]; Date.now() < end; await sleep(20)) {
    await Promise.all(['/health', '/login'].map(fetchPath));
  }
  process.exit();
});
