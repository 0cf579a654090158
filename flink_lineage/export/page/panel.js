// The details beside the graph.

const MOST_LISTED = 50;

function group(title, rows, total = rows.length) {
  return rows.length > 0 && el('section',
    el('h2', title, el('span.sub', number(total))),
    rows,
    total > rows.length && el('p.sub', `and ${number(total - rows.length)} more: search finds them`));
}

function itemRow(item) {
  return el('a.item', {href: addressOf(item), title: item.id},
    item.type === 'job' ? stateDot(item.state) : icon(datasetKind(item.namespace)),
    el('span.name', item.name), el('span.sub', whereabouts(item)));
}

const itemGroup = (title, items) => group(title, items.slice(0, MOST_LISTED).map(itemRow), items.length);

function heading(kind, item, description, ...marks) {
  return el('div.heading',
    el('div.sub', `${kind} · ${whereabouts(item)}`),
    el('h1', item.name),
    description && el('p', description),
    el('div.chips', marks,
      item.owners.length ? item.owners.map((owner) => chip(owner)) : !isJobLocal(item) && chip('no owner', 'warn'),
      item.tags.map((tag) => chip(tag, 'tag'))));
}

function homePanel(missing) {
  const shared = datasets.filter((dataset) => !isJobLocal(dataset));
  const tagged = shared.flatMap((dataset) =>
    [...new Set(dataset.columnTags.map(([, column]) => column))].map((column) => ({dataset, column})));
  const summary = `${plural(jobs.length, 'job')} and ${plural(shared.length, 'dataset')}`;
  return [
    el('div.heading',
      el('div.sub', overview.asOf ? `As of ${moment(overview.asOf)}` : 'Nothing is recorded yet'),
      el('h1', summary),
      missing && el('p.error', `Nothing here is named ${missing}.`),
      !jobs.length && el('p', 'Record a job with flink-lineage run, or bring events in with flink-lineage import.'),
      overview.undelivered > 0 && el('div.chips', chip(`${plural(overview.undelivered, 'event')} undelivered`, 'warn'))),
    itemGroup('Last run failed', jobs.filter((job) => job.state === 'FAIL')),
    itemGroup('Stale', jobs.filter((job) => job.stale)),
    group('Tagged data', tagged.slice(0, MOST_LISTED).map(taggedRow), tagged.length),
    itemGroup('Jobs', jobs),
  ];
}

function taggedRow({dataset, column}) {
  return el('a.item', {href: addressOf(dataset, {column}), title: `Follow it from ${dataset.id}`},
    el('span.name', column ?? dataset.name),
    tagsOf(dataset, column).map((tag) => chip(tag, 'tag')),
    el('span.sub', column ? shortened(dataset.name) : whereabouts(dataset)));
}

async function datasetPanel(dataset, column) {
  const {description, fields} = await details(dataset);
  const columns = fields.map(([name, type]) =>
    el(`a.item.column.${name === column ? 'lit' : ''}`,
      {href: addressOf(dataset, {column: name !== column && name}), 'aria-current': name === column},
      el('span.name', name), tagsOf(dataset, name).map((tag) => chip(tag, 'tag')), el('span.sub', {title: type}, type)));
  return [
    heading('Dataset', dataset, description, chip(dataset.mark, 'warn')),
    group('Also named', dataset.otherNames.map((name) => el('p.code', name))),
    group('Columns', columns),
    itemGroup('Written by', dataset.writers),
    itemGroup('Read by', dataset.readers),
  ];
}

const codeVersion = (code) => code && `${code.path || code.url}${code.commit ? ` @ ${code.commit.slice(0, 10)}` : ''}`;

async function jobPanel(job, traceId) {
  const {description, code, sql, gaps, runs, traces} = await details(job);
  return [
    heading(job.streaming ? 'Streaming job' : 'Batch job', job, description, chip(job.stale && 'stale', 'warn')),
    code && el('p.code', codeVersion(code)),
    group('Latest runs', runs.map(runRow)),
    itemGroup('Reads', job.reads),
    itemGroup('Writes', job.writes),
    group('Traced records', traces.map((trace) => traceRow(job, trace, traceId))),
    group('Gaps', gaps.map((gap) => el('p.gap', gap))),
    sql && el('section', el('h2', 'SQL'), el('pre', sql)),
  ];
}

function runRow({id, state, started, ended, failure, source_code: code}) {
  return el('div.run', {title: [`Run ${id}`, codeVersion(code)].filter(Boolean).join('\n')},
    el('div.item', stateDot(state), el('span.name', stateWord(state)),
      el('span.sub', moment(started), ended && ` · ${duration(Date.parse(ended) - Date.parse(started))}`)),
    failure && el('p.error', failure));
}
