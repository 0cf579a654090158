// The graph of datasets and jobs.

const MOST_ROWS = 12;

/** Returns the function that draws it, so that a view that comes too late can be dropped. */
async function lineageView(item, column, depth) {
  const nodes = item ? around(item.processes ?? [item], depth) : everything(depth);
  const hops = column ? await columnPath(item, column, nodes) : [];
  const lit = new Map(column ? [[item, new Set([column])]] : []);
  for (const hop of hops) {
    for (const end of ['source', 'target']) {
      lit.set(hop.link[end], (lit.get(hop.link[end]) ?? new Set()).add(hop[end]));
    }
  }
  const fields = item?.type === 'dataset' ? (await details(item)).fields.map(([name]) => name) : [];

  const cards = new Map();
  const rows = new Map();
  for (const node of nodes) {
    if (node.type === 'process') {
      cards.set(node, jobCard(node, node.job === item));
    } else {
      const listed = node === item ? fields.slice(0, MOST_ROWS) : [];
      const names = new Set([...listed, ...(lit.get(node) ?? [])].filter((name) => name !== null));
      rows.set(node, new Map([...names].map((name) => [name, columnRow(node, name, lit, hops)])));
      const unlisted = node === item ? fields.filter((name) => !names.has(name)).length : 0;
      cards.set(node, datasetCard(node, node === item, [...rows.get(node).values()], unlisted));
    }
    markHidden(cards.get(node), node, nodes);
  }

  const wires = [...nodes].flatMap((from) => after(from).filter((to) => nodes.has(to)).map((to) => {
    const observed = (from.basis ?? to.basis) === 'observed';
    return {from, to, tone: [observed ? '' : 'unsure', column ? 'faded' : ''].join('.')};
  }));
  for (const {link, source, target, unsure, indirect} of hops) {
    const process = link.target.into.find((p) => p.job.index === link.job && p.inputs.includes(link.source));
    if (!nodes.has(process)) continue;
    const tone = `lit.${unsure ? 'unsure' : ''}.${indirect ? 'indirect' : ''}`;
    lit.set(process, null);
    wires.push({from: link.source, fromRow: rows.get(link.source).get(source), to: process, tone});
    wires.push({from: process, to: link.target, toRow: rows.get(link.target).get(target), tone});
  }
  for (const [node, card] of cards) card.classList.toggle('faded', Boolean(column) && !lit.has(node));
  return () => draw(cards, wires, item?.processes?.[0] ?? item);
}

/** All of a small estate; of a large one, what is around its busiest dataset. */
function everything(depth) {
  const nodes = [...datasets, ...jobs.flatMap((job) => job.processes)];
  if (nodes.length <= MOST_NODES) return new Set(nodes);
  const busy = (node) => before(node).length + after(node).length;
  return around([nodes.reduce((best, node) => (busy(node) > busy(best) ? node : best))], depth);
}

function datasetCard(dataset, selected, rows, unlisted) {
  const marks = [dataset.tags.slice(0, 2).map((tag) => chip(tag, 'tag')), chip(dataset.mark, 'warn')];
  const kind = datasetKind(dataset.namespace);
  const [, folder, last] = (kind === 'files' && dataset.name.match(/^(.+)\/([^/]+)$/s)) || [];
  return el(`div.card.dataset.${selected ? 'selected' : ''}.${dataset.mark ?? ''}`,
    el('a.head', {href: addressOf(dataset), title: dataset.id, 'aria-current': selected},
      icon(kind),
      el('span.titles',
        el('span.name', shortened(last ?? dataset.name)),
        el('span.line', el('span.sub', folder ? shortened(dataset.id.slice(0, -last.length), 20) : whereabouts(dataset)), marks))),
    rows,
    unlisted > 0 && el('div.row.sub', `and ${plural(unlisted, 'more column')}`));
}

/** The end of a path or of a qualified name is what tells it from others. */
function shortened(name, most = 26, lead = 0) {
  const characters = [...name];
  if (characters.length <= most) return name;
  return [...characters.slice(0, lead), '…', ...characters.slice(lead + 1 - most)].join('');
}

function columnRow(dataset, name, lit, hops) {
  const masked = hops.some((hop) => hop.link.target === dataset && hop.target === name && hop.masked);
  return el(`a.row.${lit.get(dataset)?.has(name) ? 'lit' : ''}`, {href: addressOf(dataset, {column: name})},
    el('span.name', name),
    tagsOf(dataset, name).slice(0, 2).map((tag) => chip(tag, 'tag')),
    masked && chip('masked', 'good'));
}

function jobCard({job, basis}, selected) {
  const href = addressOf(job, {view: selected && 'operators'});
  const note = basis !== 'observed' ? basis : job.stale && 'stale';
  return el(`div.card.job.${selected ? 'selected' : ''}`,
    el('a.head', {href, title: selected ? 'Open its operators' : job.id, 'aria-current': selected},
      stateDot(job.state), el('span.name', shortened(job.name, 26, 12)), chip(note, 'warn')));
}

function markHidden(card, node, drawn) {
  for (const [side, next] of [['upstream', before], ['downstream', after]]) {
    const hidden = next(node).filter((other) => !drawn.has(other)).length;
    if (hidden) card.append(el(`span.more.${side}`, {title: `${hidden} more ${side}`}, `+${hidden}`));
  }
}
