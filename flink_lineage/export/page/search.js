// The search box.

const searchBox = byId('search');
const results = byId('results');
const MOST_RESULTS = 30;
let chosen = 0;

function matching(items, text) {
  const found = [];
  for (const item of items) {
    item.words ??= [item.id, ...item.otherNames ?? [], ...item.owners, ...item.tags].join('\n').toLowerCase();
    if (item.words.includes(text)) found.push({item, rank: rank(item.name, text)});
  }
  return found;
}

function rank(name, text) {
  const at = name.toLowerCase().indexOf(text);
  return at < 0 ? 1000 : name.length - text.length;
}

function matchingColumns(columns, text) {
  return Object.keys(columns).filter((name) => name.toLowerCase().includes(text)).flatMap((column) =>
    columns[column].slice(0, MOST_RESULTS).map((n) => ({item: datasets[n], column, rank: rank(column, text) + 0.5})));
}

async function search() {
  const typed = searchBox.value;
  const text = typed.trim().toLowerCase();
  if (!text) return showResults(null);
  const named = [...matching(jobs, text), ...matching(datasets, text)];
  showResults(named); // an estate's column names take a moment to open
  const columns = await part('columns');
  if (searchBox.value === typed && !results.hidden) {
    showResults([...named, ...matchingColumns(columns, text)]);
  }
}

function showResults(found) {
  results.hidden = !found;
  searchBox.setAttribute('aria-expanded', Boolean(found));
  const best = found?.sort((a, b) => a.rank - b.rank).slice(0, MOST_RESULTS) ?? [];
  fill(results, best.length ? best.map(resultRow) : el('p.sub', 'Nothing matches'));
  choose(0);
}

function resultRow({item, column}, n) {
  const row = column
    ? el('a.item', {href: addressOf(item, {column})}, el('span.name', column), el('span.sub', `column of ${item.name}`))
    : itemRow(item);
  return Object.assign(row, {id: `result-${n}`, role: 'option', tabIndex: -1});
}

function choose(n) {
  const options = [...results.querySelectorAll('a')];
  chosen = options.length && (n + options.length) % options.length;
  options.forEach((option, n) => option.setAttribute('aria-selected', n === chosen));
  options[chosen]?.scrollIntoView({block: 'nearest'});
  searchBox.setAttribute('aria-activedescendant', options[chosen]?.id ?? '');
}

const SEARCH_KEYS = {
  ArrowDown: () => choose(chosen + 1),
  ArrowUp: () => choose(chosen - 1),
  Enter: () => byId(`result-${chosen}`)?.click(),
  Escape: () => canvas.focus(),
};
searchBox.addEventListener('keydown', (event) => {
  if (!SEARCH_KEYS[event.key] || event.isComposing) return;
  event.preventDefault();
  SEARCH_KEYS[event.key]();
});
searchBox.addEventListener('input', search);
searchBox.addEventListener('blur', () => showResults(null));
results.addEventListener('mousedown', (event) => event.preventDefault()); // a blur would close it
results.addEventListener('click', () => {
  searchBox.value = '';
  setTimeout(() => canvas.focus());
});
document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === searchBox) return;
  event.preventDefault();
  searchBox.focus();
});
