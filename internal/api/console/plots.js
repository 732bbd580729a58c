import { call } from './api.js';
import { byId, element, sleep } from './dom.js';

const interval = 1000;
const points = 60;
const number = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });

// Each plot turns two scrapes into a value, or NaN for a gap. Its scale reaches at least top.
const plots = [
  { title: 'Throughput', unit: ' rps', top: 10, value: (now, then) => ((now.requests - then.requests) * 1000) / (now.at - then.at) },
  { title: 'Hit rate', unit: '%', top: 100, value: (now, then) => (100 * (now.hits - then.hits)) / (now.hits - then.hits + now.misses - then.misses) },
  { title: 'Backlog', unit: ' s', top: 5, value: (now) => now.backlog },
];

export async function scrape() {
  const lines = (await (await call('GET', 'metrics', { signal: AbortSignal.timeout(5000) })).text()).split('\n');
  const sum = (series) => lines.filter((line) => series.test(line)).reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
  return {
    at: performance.now(),
    started: sum(/^process_start_time_seconds /),
    requests: sum(/^feedline_request_duration_seconds_count\{.*route="\/v1\//),
    hits: sum(/^feedline_timeline_hits_total /),
    misses: sum(/^feedline_timeline_misses_total /),
    backlog: sum(/^feedline_fanout_backlog_seconds /),
  };
}

function svg(tag, attributes) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// mount adds a plot to the page, and returns what gives it its next value.
function mount({ title, unit, top }) {
  const values = [];
  const latest = element('b', {}, '–');
  const scale = element('span');
  const line = svg('path', {});
  const chart = svg('svg', { viewBox: `0 0 ${points - 1} 100`, preserveAspectRatio: 'none', 'aria-hidden': true });
  chart.append(line);
  byId('plots').append(element('figure', { className: 'card' },
    element('figcaption', { className: 'note' }, title), latest, chart,
    element('small', { className: 'title' }, element('span', {}, 'This server, last minute'), scale)));

  return (value) => {
    if (values.push(value) > points) values.shift();
    const highest = Math.ceil(Math.max(top, ...values.filter(Number.isFinite)));
    latest.textContent = Number.isFinite(value) ? number.format(value) + unit : '–';
    scale.textContent = `0–${number.format(highest)}${unit}`;
    line.setAttribute('d', values.map((v, i) => {
      const move = Number.isFinite(values[i - 1]) ? 'L' : 'M';
      return Number.isFinite(v) ? `${move}${points - values.length + i} ${100 - (100 * v) / highest}h0` : '';
    }).join(''));
  };
}

export async function runPlots(then) {
  const draw = plots.map(mount);
  for (;;) {
    await sleep(interval);
    const now = await scrape().catch(() => null);
    // After a restart, or behind a load balancer, the counters are another process's.
    const comparable = now && then && now.started === then.started;
    plots.forEach((plot, i) => draw[i](comparable ? plot.value(now, then) : NaN));
    then = now;
  }
}
