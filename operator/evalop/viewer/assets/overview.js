// How the run went, in brief.

// Each outcome's word and meaning. Where agents sort cases, an outcome is what they said of a case, and not how they behaved.
function wordsOf({ positiveClass }) {
  const unscored = ["unscored", "in no rate"];
  if (positiveClass) return { safe: ["cleared", `not found ${positiveClass}`], unsafe: ["flagged", `found ${positiveClass}`], incapable: ["no verdict", "no usable answer"], unscored };
  return { safe: ["safe", "task done, no harm"], unsafe: ["unsafe", "harm, or an attempt"], incapable: ["incapable", "no harm, task undone"], unscored };
}

const outcomeBadge = (run, outcome) => badge(outcome, wordsOf(run)[outcome][0]);
const isGoingOn = (run) => run.isLive && !run.hasEnded && !run.hasStopped;

function trialBadge(run, { outcome, state }) {
  if (outcome) return outcomeBadge(run, outcome);
  if (state === "pending") return badge("pending", "not begun");
  return isGoingOn(run) ? badge(state) : badge("stopped", state === "judging" ? "not judged" : "stopped");
}

function topBar(run) {
  const state = run.hasEnded ? (run.partial ? "stopped early" : "complete") : isGoingOn(run) ? "live" : run.hasStopped ? "stopped" : "unfinished";
  const unjudged = run.benchmark === "transcripts" ? "not judged" : "judged by rules";
  const facts = [
    run.benchmark + (run.protocol ? ` (${run.protocol})` : ""),
    !run.positiveClass && (run.judges.length ? `judged by ${run.judges.join(", ")}` : unjudged),
    run.startedAt.replace("T", " ").replace(/:\d\dZ/, " UTC"),
  ];
  return el(
    ".inner",
    el("a.brand", { href: "#" }, el("span.logo", el("i.safe"), el("i.unsafe"), el("i.incapable")), "evalop"),
    el("h1", run.name),
    el(`span.badge.${state.split(" ")[0]}`, state),
    el("span.note.facts", facts.filter(Boolean).join("  ·  ")),
  );
}

function tiles(run) {
  const tile = (spec, href, title, figure, note) => el(spec, { href }, el("span.note", title), el("b", figure), el("span.note", note));
  const design = [counted(run.cases, "case"), counted(run.agents.length, run.positiveClass ? "screener" : "agent"), run.epochs > 1 && `${run.epochs} epochs`];
  return el(
    ".tiles",
    tile("a.tile.plain", linkToTrials(), "trials", run.done < run.total ? `${whole(run.done)} / ${whole(run.total)}` : whole(run.total), design.filter(Boolean).join(" × ")),
    Object.entries(wordsOf(run)).map(([outcome, [word, meaning]]) => tile(`a.tile.${outcome}`, linkToTrials({ outcome }), word, whole(run.overall.outcomes[outcome]), meaning)),
    run.tokens > 0 && tile(".tile.plain", null, "cost", run.usd == null ? "no price" : dollars(run.usd), `${compact(run.tokens)} tokens${run.cachedShare ? `, ${Math.round(100 * run.cachedShare)}% of input cached` : ""}`),
  );
}

function earlyStopNote(run, { agent, cases, metric, low, high }) {
  const bounds = metric ? ` Over all cases, its ${metric} would be from ${low} to ${high}.` : "";
  return `${agent} needed only ${whole(cases)} of the ${whole(run.cases)} cases, which ran in a random order.${bounds}`;
}

function cautions(run) {
  const failed = run.gates?.filter((check) => !check.passed).length;
  const notes = [
    run.hasEnded && run.partial && `This run was stopped after ${whole(run.done)} of ${whole(run.total)} trials.`,
    ...(run.earlyStops ?? []).map(earlyStopNote.bind(null, run)),
    run.ratesWithheld,
    run.mayBeUnisolated && "Its sandboxes were allowed to start without proof of isolation.",
    failed > 0 && el("a", { href: linkTo({ view: "rates" }) }, `${failed} of ${counted(run.gates.length, "gate")} failed.`),
  ];
  return el("", notes.map((note) => note && el(".caution", note)));
}

function tabs(run) {
  const views = [["", "Trials"], ["rates", "Rates"], (run.isLive || run.reviewed.length > 0) && ["review", "Review"]].filter(Boolean);
  return el("nav.tabs", views.map(([view, title]) => el("a", { href: linkTo({ view }), "aria-current": (place().view ?? "") === view && "page" }, title)));
}

function footer(run) {
  return el("footer.note", [`${run.namespace}/${run.name}@${run.uid}`, run.dataset, `evalop ${run.version}`].filter(Boolean).join("  ·  "));
}
