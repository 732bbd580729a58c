// The key lives here and nowhere else: not in storage, and never in a URL.
let key = '';
let position = ''; // of this page's last write, so that any server shows it

export function useKey(value) {
  key = value.trim();
}

export function path(...segments) {
  // The browser would resolve these, and the request would reach another route.
  if (segments.some((s) => s === '.' || s === '..')) throw new Error('An id cannot be "." or "..".');
  return 'v1/' + segments.map(encodeURIComponent).join('/');
}

export async function call(method, url, { body, signal } = {}) {
  const headers = { Authorization: `Bearer ${key}` };
  if (body) headers['Content-Type'] = 'application/json';
  if (position && url.startsWith('v1/')) headers['Feedline-Min-Position'] = position;
  const response = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body) });
  if (response.status === 401) throw new Error('That is not the service key.');
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Error(problem.detail ?? `The server answered ${response.status}.`);
  }
  position = response.headers.get('Feedline-Position') ?? position;
  return response;
}

// parse keeps the digits of numbers that a double would round, in browsers that can.
export const parse = (text) =>
  JSON.parse(text, (_, value, context) => (typeof value === 'number' && JSON.rawJSON ? JSON.rawJSON(context.source) : value));

export const get = async (url, signal) => parse(await (await call('GET', url, { signal })).text());

// events reads server-sent events from a fetch, since EventSource cannot send a header.
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (unread + chunk.value).split('\n\n');
    unread = blocks.pop();
    for (const block of blocks) {
      yield Object.fromEntries(block.split('\n').map((line) => line.match(/^([^:]*):? ?(.*)$/s).slice(1)));
    }
  }
}
