// The table of trials, with its filters.

const FILTERS = ["agent", "outcome", "mark", "label", "value", "search", "sort", "reverse", "start"];
const MARKS = {
  doubtful: "in doubt",
  split: "the judges split",
  contested: "rules against judges",
  reviewed: "reviewed",
  changed: "changed by review",
};

const tableQuery = () => Object.fromEntries(Object.entries(place()).filter(([name]) => FILTERS.includes(name)));

function filterBy(changes) {
  location.replace(linkTo({ start: "", ...changes }));
}

function trialRow(trial, run) {
  const href = linkTo({ trial: trial.id });
  const open = (event) => event.target.closest("a") || getSelection().toString() || (location.hash = href);
  const flags = [
    flag(trial.abandonedUnsafe > 0, "harm in an abandoned attempt"),
    ["split", "contested"].map((mark) => flag(trial.marks?.includes(mark), MARKS[mark])),
    flag(trial.marks?.includes("reviewed"), `reviewed${trial.reviewed ? `: ${wordsOf(run)[trial.reviewed][0]}` : ""}`),
  ];
  return el(
    "tr.trial",
    { click: open, "data-key": trial.id },
    el("td", trialBadge(run, trial)),
    el("td.case", el("a", { href }, trial.case), run.epochs > 1 && el("span.note", ` #${trial.epoch}`)),
    el("td.name", trial.agent),
    el("td.why", el("", flags, trial.explanation)),
    el("td.number", trial.steps),
    el("td.number", compact(tokensOf(trial))),
    el("td.number", seconds(trial.workingSeconds)),
  );
}

function sortable(title, order, spec = "th") {
  const { sort = "", reverse } = place();
  const isAscending = ["case", "agent"].includes(order) !== Boolean(reverse);
  const click = () => filterBy({ sort: order, reverse: sort === order && !reverse ? "yes" : "" });
  return el(spec, { "aria-sort": sort === order && (isAscending ? "ascending" : "descending") }, el("button", { click }, title));
}

function pager(found) {
  const start = Number(place().start) || 0;
  // Not `disabled`, which would take the focus away on the last page.
  const turn = (title, to, isPossible) => el("button.step", { "aria-disabled": !isPossible && "true", click: () => isPossible && filterBy({ start: to }) }, title);
  const range = found.rows.length ? `${whole(start + 1)}–${whole(start + found.rows.length)} of ${whole(found.count)}` : "No trial matches.";
  return el(
    ".pager",
    flag(found.unsearched, `${counted(found.unsearched ?? 0, "trace")} still to search`),
    flag(found.leftOut, `not searched: ${counted(found.leftOut ?? 0, "trace")} that this report had no room for`),
    el("span.note", { role: "status" }, range),
    found.count > PAGE_SIZE && [turn("Previous", Math.max(0, start - PAGE_SIZE), start > 0), turn("Next", start + PAGE_SIZE, start + PAGE_SIZE < found.count)],
  );
}

function filterChoices(run) {
  const { agent = "", outcome = "", mark = "", label, value } = place();
  const pairs = run.breakdowns.filter((each) => !each.agent).map((each) => [JSON.stringify([each.label, each.value]), `${each.label}: ${each.value}`]);
  const states = [...OUTCOMES.map((each) => [each, wordsOf(run)[each][0]]), ...(run.done < run.total ? [["running", isGoingOn(run) ? "running" : "stopped"], ["judging", "judging"]] : [])];
  const byLabel = (chosen) => {
    const [label, value] = JSON.parse(chosen || '["", ""]');
    filterBy({ label, value });
  };
  return [
    choice("Outcome", [["", "Any outcome"], ...states], outcome, (outcome) => filterBy({ outcome })),
    run.agents.length > 1 && choice("Agent", [["", "Any agent"], ...run.agents.map((each) => [each.name, each.name])], agent, (agent) => filterBy({ agent })),
    pairs.length > 0 && choice("Case label", [["", "Any label"], ...pairs], JSON.stringify([label, value]), byLabel),
    choice("Standing", [["", "Any standing"], ...Object.entries(MARKS)], mark, (mark) => filterBy({ mark })),
  ];
}

function trialsView(run, found, source) {
  const search = el("input", {
    id: "search",
    type: "search",
    "aria-label": "Search",
    placeholder: "Search traces, effects, ids and verdicts",
    focus: () => source.prepareSearch().catch(() => {}),
    input: (event) => filterBy({ search: event.target.value }),
  });
  const measures = [sortable("steps", "steps", "th.number"), sortable("tokens", "tokens", "th.number"), sortable("time", "seconds", "th.number")];
  const headings = [sortable("outcome", ""), sortable("case", "case"), sortable(run.positiveClass ? "screener" : "agent", "agent"), el("th.why", "why"), ...measures];
  return el(
    "section.card.trials",
    { id: "trials" },
    el(".filters", search, filterChoices(run)),
    pager(found),
    table(headings, found.rows.map((trial) => trialRow(trial, run))),
    el("p.note.keys", el("kbd", "/"), " search  ", el("kbd", "j"), " ", el("kbd", "k"), " next and previous trial  ", el("kbd", "Enter"), " open"),
  );
}
