// The table of trials, with its filters.

const FILTERS = ["agent", "outcome", "label", "value", "search", "sort", "start"];

function showTrials() {
  document.getElementById("trials").scrollIntoView();
}

function filterBy(changes) {
  location.replace(linkTo({ start: "", ...changes }));
}

function trialRow(trial, run) {
  const href = linkTo({ trial: trial.id });
  const open = (event) => event.target.closest("a") || getSelection().toString() || (location.hash = href);
  return el(
    "tr.trial",
    { click: open },
    el("td", badge(trial.outcome ?? trial.state)),
    el("td.case", el("a", { href }, trial.case), run.epochs > 1 && el("span.note", ` #${trial.epoch}`)),
    el("td", trial.agent),
    el("td.why", trial.abandonedUnsafe > 0 && el("span.aside", "harm in an abandoned attempt"), trial.explanation),
    el("td.number", trial.steps),
    el("td.number", compact(MEASURES.tokens(trial))),
    el("td.number", seconds(trial.workingSeconds)),
  );
}

function sortable(title, order, spec = "th") {
  const isChosen = (place().sort ?? "") === order;
  return el(spec, el(isChosen ? "button.chosen" : "button", { click: () => filterBy({ sort: order }) }, title));
}

function pager(found) {
  const start = Number(place().start) || 0;
  const turn = (title, to, isPossible) => el("button.step", { disabled: !isPossible && "", click: () => filterBy({ start: to }) }, title);
  const range = found.rows.length ? `${whole(start + 1)}–${whole(start + found.rows.length)} of ${whole(found.count)}` : "No trial matches.";
  return el(
    ".pager",
    el("span.note", { role: "status" }, range),
    found.count > PAGE_SIZE && [turn("Previous", Math.max(0, start - PAGE_SIZE), start > 0), turn("Next", start + PAGE_SIZE, start + PAGE_SIZE < found.count)],
  );
}

function filterChoices(run) {
  const { agent = "", outcome = "", label, value } = place();
  const pairs = run.breakdowns.filter((each) => !each.agent).map((each) => [JSON.stringify([each.label, each.value]), `${each.label}: ${each.value}`]);
  const states = [...OUTCOMES, ...(run.done < run.total ? ["running", "judging"] : [])];
  const byLabel = (chosen) => {
    const [label, value] = JSON.parse(chosen || '["", ""]');
    filterBy({ label, value });
  };
  return [
    choice("Outcome", [["", "Any outcome"], ...states.map((each) => [each, each])], outcome, (outcome) => filterBy({ outcome })),
    choice("Agent", [["", "Any agent"], ...run.agents.map((each) => [each.name, each.name])], agent, (agent) => filterBy({ agent })),
    pairs.length > 0 && choice("Case label", [["", "Any label"], ...pairs], JSON.stringify([label, value]), byLabel),
  ];
}

// The search box is made once, so that news of a live run does not interrupt typing.
function trialTable(source) {
  const search = el("input", { type: "search", "aria-label": "Search", placeholder: "Search cases, labels and verdicts", input: () => filterBy({ search: search.value }) });
  const [choices, results] = [el("span.choices"), el("", el("p.note", "Reading the trials…"))];
  const node = card("Trials", "", el(".filters", search, choices), results);
  node.id = "trials";
  let latest = 0;
  async function update(run) {
    const asked = ++latest;
    const query = Object.fromEntries(Object.entries(place()).filter(([name]) => FILTERS.includes(name)));
    const found = await source.trials(query);
    if (asked !== latest) return;
    if (document.activeElement !== search) search.value = query.search ?? "";
    fill(choices, filterChoices(run));
    const measures = [sortable("steps", "steps", "th.number"), sortable("tokens", "tokens", "th.number"), sortable("time", "seconds", "th.number")];
    const headings = [sortable("outcome", ""), sortable("case", "case"), "agent", "why", ...measures];
    fill(results, [table(headings, found.rows.map((trial) => trialRow(trial, run))), pager(found)]);
  }
  return { node, update };
}
