// Where the page gets its run: from within itself, or from `evalop view`.

const PAGE_SIZE = 50;
const tokensOf = (trial) => trial.inputTokens + trial.outputTokens;
const ORDERS = {
  case: (trial) => trial.id,
  agent: (trial) => trial.agent,
  steps: (trial) => -trial.steps,
  tokens: (trial) => -tokensOf(trial),
  seconds: (trial) => -trial.workingSeconds,
};
const searchedWords = (search = "") => search.toLowerCase().split(/\s+/).filter(Boolean);

async function unpack(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Must filter and sort as searching.py does.
function findTrials(trials, { agent, outcome, mark, label, value, search, sort, reverse }, traceWords) {
  const ownText = (it) => [it.id, it.case, it.outcome ?? it.state, it.reason, it.explanation, it.ending, ...Object.values(it.labels)].join(" ").toLowerCase();
  const hasWord = (it, word) => (OUTCOMES.includes(word) ? it.outcome === word : traceWords[it.trace]?.includes(word) || ownText(it).includes(word));
  const words = searchedWords(search);
  const found = trials
    .filter((it) => (!agent || it.agent === agent) && (!outcome || (it.outcome ?? it.state) === outcome))
    .filter((it) => (!label || it.labels[label] === value) && (!mark || it.marks?.includes(mark)))
    .filter((it) => words.every((word) => hasWord(it, word)));
  if (Object.hasOwn(ORDERS, sort)) found.sort((a, b) => (ORDERS[sort](a) > ORDERS[sort](b)) - (ORDERS[sort](a) < ORDERS[sort](b)));
  return reverse ? found.reverse() : found;
}

function once(make) {
  let made;
  return () => (made ??= make());
}

async function embeddedSource() {
  const loaded = new Promise((done) => (document.readyState === "loading" ? addEventListener("DOMContentLoaded", done) : done()));
  const later = (id) => loaded.then(() => document.getElementById(id).textContent);
  const traces = once(async () => (await later("traces")).split(" "));
  const traceWords = once(async () => unpack(await later("words")));
  const run = await unpack(document.getElementById("run").textContent);
  const leftOut = run.trials.filter((trial) => trial.trace === undefined).length;
  return {
    isLive: false,
    overview: async () => run.overview,
    prepareSearch: traceWords,
    async trials(query) {
      const found = findTrials(run.trials, query, query.search ? await traceWords() : []);
      const start = Number(query.start) || 0;
      return { count: found.length, rows: found.slice(start, start + PAGE_SIZE), leftOut: query.search ? leftOut : 0 };
    },
    async trial(id) {
      const trial = run.trials.find((each) => each.id === id);
      if (!trial) throw new Error("This run has no such trial.");
      const isLeftOut = trial.trace === undefined;
      return { trial, isLeftOut, attempts: isLeftOut ? [] : await unpack((await traces())[trial.trace]), reviews: run.reviews[id] ?? [] };
    },
  };
}

function servedSource() {
  async function ask(path, query = {}, options = {}) {
    const reply = await fetch(`${path}?${new URLSearchParams(query)}`, options).catch(() => {
      throw new Error("evalop view has stopped. What is shown may be out of date.");
    });
    if (!reply.ok) throw new Error(await reply.text());
    return reply.json();
  }
  return {
    isLive: true,
    overview: () => ask("overview"),
    prepareSearch: once(() => ask("trials", { search: "." })),
    trials: (query) => ask("trials", query),
    trial: (id, isBlind) => ask("trial", { id, blind: isBlind ? "yes" : "" }),
    queues: () => ask("queues"),
    // Under the page's no-referrer policy, the browser would not send the Origin that the server checks.
    review: (id, review) => ask("review", { id }, { method: "POST", body: JSON.stringify(review), referrerPolicy: "same-origin" }),
  };
}
