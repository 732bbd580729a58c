import { call, get, path, useKey } from './api.js';
import { attempt, byId, element, link, note, onSubmit } from './dom.js';
import { runPlots, scrape } from './plots.js';
import { Timeline } from './timeline.js';

let timeline;

async function watch(user) {
  const next = new Timeline(user, pick);
  timeline?.close();
  timeline = next;
  // Until the new user's data is here, nothing of the last one's may show or be acted on.
  byId('tools').disabled = byId('live').hidden = byId('older').hidden = true;
  for (const id of ['posts', 'following', 'explanation', 'empty']) byId(id).replaceChildren();
  byId('reader').textContent = byId('user').value = byId('author').value = user;
  await Promise.all([next.open(), showFollowing(next)]);
  byId('tools').disabled = false;
}

const pick = (user) => attempt(byId('watch'), () => watch(user));

async function showFollowing({ user, signal }) {
  const page = await get(`${path('users', user, 'following')}?limit=200`, signal);
  byId('following').replaceChildren(...page.items.map(({ id }) => element('li', {},
    link(id, () => pick(id)),
    link('×', () => attempt(byId('follow'), () => relate('DELETE', id)), `Unfollow ${id}`))));
  if (page.older) byId('following').append(element('li', {}, note('and more')));
}

// A stream brings only new posts, so a change of follows starts the timeline afresh.
async function relate(method, other) {
  await call(method, path('users', timeline.user, 'following', other));
  await watch(timeline.user);
}

onSubmit('unlock', async () => {
  useKey(byId('key').value);
  runPlots(await scrape());
  byId('key').value = '';
  byId('unlock').hidden = true;
  byId('console').hidden = byId('lock').hidden = false;
  byId('user').focus();
});

byId('lock').addEventListener('click', () => location.reload());

onSubmit('watch', () => watch(byId('user').value));

onSubmit('older', () => timeline.showOlder());

onSubmit('compose', async () => {
  await call('POST', path('posts'), { body: { author: byId('author').value, text: byId('text').value } });
  byId('text').value = '';
});

onSubmit('follow', async () => {
  await relate('PUT', byId('other').value);
  byId('other').value = '';
});

onSubmit('explain', async () => {
  byId('explanation').replaceChildren();
  const x = await get(path('users', timeline.user, 'timeline', 'explain', byId('post').value), timeline.signal);
  byId('explanation').replaceChildren(
    element('span', { className: x.visible ? 'badge good' : 'badge' }, x.reason), ` ${x.detail} `, note(`Delivery: ${x.delivery}.`));
});
