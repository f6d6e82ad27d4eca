// Where the page gets its run: from within itself, or from `evalop view`.

const PAGE_SIZE = 50;
const MEASURES = {
  steps: (trial) => trial.steps,
  tokens: (trial) => trial.inputTokens + trial.outputTokens,
  seconds: (trial) => trial.workingSeconds,
};

async function unpack(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (each) => each.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// As `_matches` in server.py.
function matches(trial, { agent, outcome, label, value, search = "" }) {
  if ((agent && agent !== trial.agent) || (outcome && outcome !== (trial.outcome ?? trial.state))) return false;
  if (label && trial.labels[label] !== value) return false;
  const texts = [trial.case, trial.agent, trial.reason, trial.explanation, trial.ending, ...Object.values(trial.labels)];
  const text = search && texts.join(" ").toLowerCase();
  return search.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

async function embeddedSource() {
  const run = await unpack("run");
  return {
    isLive: false,
    overview: async () => run.overview,
    async trials(query) {
      const found = run.trials.filter((trial) => matches(trial, query));
      if (Object.hasOwn(MEASURES, query.sort)) found.sort((a, b) => MEASURES[query.sort](b) - MEASURES[query.sort](a));
      if (query.sort === "case") found.sort((a, b) => (a.id < b.id ? -1 : 1));
      const start = Number(query.start) || 0;
      return { count: found.length, rows: found.slice(start, start + PAGE_SIZE) };
    },
    async trial(id) {
      const trial = run.trials.find((each) => each.id === id);
      if (!trial) throw new Error("This run has begun no such trial.");
      return run.traces.includes(id) ? unpack(`trace-${run.traces.indexOf(id)}`) : { trial, isLeftOut: true, attempts: [] };
    },
  };
}

function servedSource() {
  async function ask(path, query = {}) {
    const reply = await fetch(`${path}?${new URLSearchParams(query)}`).catch(() => {
      throw new Error("evalop view has stopped. What is shown may be out of date.");
    });
    if (!reply.ok) throw new Error(await reply.text());
    return reply.json();
  }
  return {
    isLive: true,
    overview: () => ask("overview"),
    trials: (query) => ask("trials", query),
    trial: (id) => ask("trial", { id }),
  };
}
