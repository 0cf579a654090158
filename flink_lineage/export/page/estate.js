// The data: an overview that is always there, and details that are opened when needed.

const parts = new Map();

function part(name) {
  if (!parts.has(name)) parts.set(name, readPart(name));
  return parts.get(name);
}

async function readPart(name) {
  const url = document.body.dataset.parts;
  if (url && name !== 'overview') {
    const response = await fetch(url + name);
    if (response.status === 410) location.reload(); // the store has moved on
    return response.json();
  }
  // The browser may still be reading the file. A part is whole once something follows it.
  while (!byId(`part-${name}`)?.nextSibling && document.readyState === 'loading') {
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  const text = atob(byId(`part-${name}`).textContent);
  const packed = new Uint8Array(text.length).map((_, n) => text.charCodeAt(n));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('deflate'));
  return new Response(stream).json();
}

async function details(item) {
  const items = await part(`${item.type}s-${Math.floor(item.index / overview.partSize)}`);
  return items[item.index % overview.partSize];
}

function datasetKind(namespace) {
  if (/^(kafka|kinesis|pulsar|pubsub)/.test(namespace)) return 'stream';
  if (/^(file|s3|gs|hdfs|abfss|wasbs|dbfs)\b/.test(namespace)) return 'files';
  return /^(inmemory|https?):/.test(namespace) ? 'other' : 'table';
}

const overview = await part('overview');

const jobs = overview.jobs.map(([namespace, name, owners, tags, streaming, state, stale, gaps], index) => ({
  type: 'job', index, id: `${namespace}/${name}`, namespace, name, owners, tags, streaming, state, stale, gaps,
  processes: [], reads: [], writes: [],
}));

const datasets = overview.datasets.map(([id, namespace, name, owners, tags, mark, writers, readers, otherNames], index) => {
  const dataset = {
    type: 'dataset', index, id, namespace, name, owners, mark, otherNames, columnTags: tags,
    tags: [...new Set(tags.map(([tag]) => tag))],
    writers: writers.map((n) => jobs[n]), readers: readers.map((n) => jobs[n]), into: [], outOf: [],
  };
  for (const job of dataset.writers) job.writes.push(dataset);
  for (const job of dataset.readers) job.reads.push(dataset);
  return dataset;
});

// A process is a part of a job in which every input feeds every output.
for (const [job, basis, inputs, outputs] of overview.processes) {
  addProcess(jobs[job], basis, inputs.map((n) => datasets[n]), outputs.map((n) => datasets[n]));
}
for (const job of jobs) {
  const unused = job.reads.filter((d) => !job.processes.some((p) => p.inputs.includes(d)));
  const unfed = job.writes.filter((d) => !job.processes.some((p) => p.outputs.includes(d)));
  if (unused.length) addProcess(job, 'observed', unused, []);
  if (unfed.length || !job.processes.length) addProcess(job, 'observed', [], unfed);
}

function addProcess(job, basis, inputs, outputs) {
  const process = {type: 'process', job, basis, inputs, outputs};
  job.processes.push(process);
  for (const dataset of inputs) dataset.outOf.push(process);
  for (const dataset of outputs) dataset.into.push(process);
}

const isJobLocal = (dataset) => dataset.namespace === 'inmemory://';
const whereabouts = (item) => (isJobLocal(item) ? 'inside the job' : item.namespace);
const tagsOf = (dataset, column) => dataset.columnTags.filter(([, c]) => c === column).map(([tag]) => tag);
const addressOf = (item, more) => address({[item.type]: item.id, ...more});
