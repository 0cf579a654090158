// Which part of the graph is drawn, and which part of that a column lights.

const MOST_NODES = 90;

const before = (node) => node.inputs ?? node.into;
const after = (node) => node.outputs ?? node.outOf;

/** What lies within `depth` jobs up- and downstream, nearest first, until the picture is full. */
function around(origins, depth) {
  const nodes = new Set(origins.slice(0, MOST_NODES));
  const sides = [before, after].map((next) => ({next, frontier: [...nodes], seen: new Set(nodes)}));
  const hops = 2 * depth - (origins[0].type === 'process' ? 1 : 0);
  for (let hop = 0; hop < hops; hop++) {
    for (const side of sides) {
      const room = Math.ceil((MOST_NODES - nodes.size) / 3);
      const fresh = new Set(side.frontier.flatMap(side.next).filter((node) => !side.seen.has(node)));
      side.frontier = [...fresh].slice(0, Math.max(room, 0));
      for (const node of side.frontier) {
        side.seen.add(node);
        nodes.add(node);
      }
    }
  }
  return nodes;
}

// A saved page has no Python to ask, so the rest of this file follows the rules of analysis/walk.py.
// A test compares the two on random graphs.

/** null is the dataset as a whole. */
function overlap(one, other) {
  if (one === null || other === null) return true;
  const [a, b] = [one, other].map((name) => `${name.toLowerCase()}.`);
  return a.startsWith(b) || b.startsWith(a);
}

/** The hops that lead to and from a column, among the datasets that are drawn. */
async function columnPath(origin, column, nodes) {
  const drawn = [...nodes].filter((node) => node.type === 'dataset');
  const links = (await Promise.all(drawn.map(details))).flatMap((about, n) =>
    about.links.map((link) => ({...link, source: datasets[link.source], target: drawn[n]})));
  const hops = new Map();
  for (const [near, far] of [['source', 'target'], ['target', 'source']]) {
    const queue = [{dataset: origin, column, unsure: false, indirect: false}];
    const seen = new Set();
    for (const here of queue) {
      for (const link of links.filter((link) => link[near] === here.dataset && nodes.has(link[far]))) {
        for (const edge of edgesFrom(here, link, near)) {
          const unsure = here.unsure || link.unsure || edge.unsure;
          const indirect = here.indirect || edge.indirect;
          const hop = {link, [near]: here.column, [far]: edge[far], masked: edge.masked, unsure, indirect};
          const key = JSON.stringify([link.source.index, link.target.index, link.job, hop.source, hop.target]);
          if (!hops.has(key) || !(unsure || indirect)) hops.set(key, hop);
          const state = JSON.stringify([link[far].index, edge[far], unsure, indirect]);
          if (!seen.has(state)) queue.push({dataset: link[far], column: edge[far], unsure, indirect});
          seen.add(state);
        }
      }
    }
  }
  return [...hops.values()];
}

function edgesFrom(here, link, near) {
  const whole = {source: null, target: null};
  if (here.column === null && here.indirect) return [whole];
  if (!link.columns) return [{...whole, unsure: true}];
  if (here.column === null && !link.columns.length) return [{...whole, indirect: true}]; // as with COUNT(*)
  return link.columns
    .map(([source, target, type, , masked, unsure]) => ({source, target, masked, unsure, indirect: type === 'INDIRECT'}))
    .filter((edge) => overlap(here.column, edge[near]));
}
