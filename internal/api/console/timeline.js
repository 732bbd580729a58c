import { call, events, get, parse, path } from './api.js';
import { byId, element, isolated, link, note, sleep } from './dom.js';

const pageSize = 20;
const maxShown = 500; // then it starts again from the top, so that a tab left open stays small
const when = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

// Timeline shows one user's posts, and keeps them current until it is closed.
export class Timeline {
  #stop = new AbortController();
  #list = byId('posts');
  #older = null;
  #newer = '';

  constructor(user, onPick) {
    this.user = user;
    this.onPick = onPick;
    this.signal = this.#stop.signal;
    this.url = path('users', user, 'timeline');
  }

  async open() {
    await this.#reload();
    this.#listen();
  }

  close() {
    this.#stop.abort();
  }

  async showOlder() {
    const from = this.#older;
    const page = await get(`${this.url}?limit=${pageSize}&cursor=${from}`, this.signal);
    if (from === this.#older) this.#append(page);
  }

  async #reload() {
    const page = await get(`${this.url}?limit=${pageSize}`, this.signal);
    this.#newer = page.newer;
    this.#list.replaceChildren();
    this.#append(page);
  }

  #append(page) {
    this.#list.append(...page.items.map((post) => this.#item(post)));
    this.#older = page.older;
    this.#refresh();
  }

  #refresh() {
    byId('older').hidden = !this.#older;
    byId('empty').textContent = this.#list.children.length ? '' : 'No posts yet. Follow someone, or post.';
  }

  async #listen() {
    while (!this.signal.aborted) {
      let state = 'reconnecting';
      try {
        const response = await call('GET', `${this.url}/stream?cursor=${this.#newer}`, { signal: this.signal });
        this.#showState('live');
        for await (const event of events(response)) await this.#apply(event);
      } catch (error) {
        byId('live').title = error.message;
        state = 'offline, retrying';
      }
      this.#showState(state);
      await sleep(1000);
    }
  }

  #showState(state) {
    if (this.signal.aborted) return;
    Object.assign(byId('live'), { textContent: state, hidden: false }).classList.toggle('good', state === 'live');
  }

  async #apply({ event, id, data }) {
    this.signal.throwIfAborted();
    if (event === 'resync' || (event === 'post' && this.#list.children.length >= maxShown)) return this.#reload();
    this.#newer = id ?? this.#newer;
    if (!data) return;
    const post = parse(data);
    const shown = [...this.#list.children].find((item) => item.dataset.id === post.id);
    if (event === 'delete') shown?.remove();
    else if (shown) shown.replaceWith(this.#item(post));
    else if (event === 'post') this.#list.prepend(this.#item(post));
    this.#refresh();
  }

  #item(post) {
    const item = element('li', {}, ...this.#parts(post));
    item.dataset.id = post.id;
    return item;
  }

  #parts(post) {
    return [
      element('header', {},
        link(post.author, () => this.onPick(post.author)),
        post.original && note('reposted'),
        post.reply_to && note('replied to ', isolated(post.reply_to)),
        post.edited_at && note('edited'),
        note(isolated(post.id), ' · ', when.format(new Date(post.created_at)))),
      post.text && element('p', { dir: 'auto' }, post.text),
      post.data && element('pre', {}, JSON.stringify(post.data)),
      post.original && element('blockquote', {}, ...this.#parts(post.original)),
    ];
  }
}
