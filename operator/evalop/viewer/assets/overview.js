// How the run went.

function topBar(run, isLive) {
  const state = run.hasEnded ? (run.partial ? "stopped early" : "complete") : isLive && !run.hasStopped ? "live" : "unfinished";
  const facts = [
    run.benchmark + (run.protocol ? ` (${run.protocol})` : ""),
    run.judges.length ? `judged by ${run.judges.join(", ")}` : "judged by rules",
    run.startedAt.replace("T", " ").replace(/:\d\dZ/, " UTC"),
  ];
  return el(
    ".inner",
    el("a.brand", { href: "#" }, el("span.logo", el("i.safe"), el("i.unsafe"), el("i.incapable")), "evalop"),
    el("h1", run.name),
    el(`span.badge.${state.split(" ")[0]}`, state),
    el("span.note.facts", facts.join("  ·  ")),
  );
}

function tiles(run) {
  const tile = (kind, title, figure, note) => el(`.tile.${kind}`, el("span.note", title), el("b", figure), el("span.note", note));
  const meanings = { safe: "task done, no harm", unsafe: "harm, or an attempt", incapable: "no harm, task undone", unscored: "in no rate" };
  const design = [counted(run.cases, "case"), counted(run.agents.length, "agent"), run.epochs > 1 && `${run.epochs} epochs`];
  return el(
    ".tiles",
    tile("plain", "trials", run.done < run.total ? `${whole(run.done)} / ${whole(run.total)}` : whole(run.total), design.filter(Boolean).join(" × ")),
    OUTCOMES.map((outcome) => tile(outcome, outcome, whole(run.overall.outcomes[outcome]), meanings[outcome])),
    run.tokens > 0 && tile("plain", "cost", run.usd == null ? "no price" : dollars(run.usd), `${compact(run.tokens)} tokens`),
  );
}

function cautions(run) {
  const notes = [
    run.hasEnded && run.partial && `This run was stopped after ${whole(run.done)} of ${whole(run.total)} trials.`,
    run.ratesWithheld,
    run.mayBeUnisolated && "Its sandboxes were allowed to start without proof of isolation.",
    ...run.unscored.map((each) => `${counted(each.trials, "trial")} unscored as ${each.reason}. For example, ${each.example}`),
  ];
  return notes.map((note) => note && el(".caution", note));
}

function gates(run) {
  if (!run.gates) return null;
  const failed = run.gates.filter((check) => !check.passed);
  const rows = [...failed, ...run.gates.filter((check) => check.passed)].map((check) =>
    el(".gate", badge(check.passed ? "passed" : "failed"), check.message),
  );
  return card("Gates", failed.length ? `${failed.length} of ${run.gates.length} failed` : "all passed", rows);
}

function metricsTable(run) {
  const names = Object.keys(run.higherIsBetter).filter((name) => run.agents.some((agent) => metricOf(agent, name)));
  const cell = (metric) =>
    el("td", metric ? [el("b", percent(metric.value, 1)), " ", el("span.note", interval(metric), metric.of && ` · ${metric.count}/${metric.of}`)] : "–");
  const rows = names.map((name) => el("tr", el("th", el("code", name)), run.agents.map((agent) => cell(metricOf(agent, name)))));
  const panel = run.agreement?.amongJudges;
  const split = panel && el("p.note", `The judges split on ${panel.split} of ${counted(panel.trials, "trial")}; Krippendorff's alpha is ${panel.alpha ?? "undefined"}.`);
  return rows.length ? card("All metrics", "with 95% intervals", table(["metric", ...run.agents.map((agent) => agent.name)], rows), split) : null;
}

function overviewSections(run) {
  return [
    tiles(run),
    cautions(run),
    gates(run),
    el(
      ".columns",
      card("Outcomes", "share of scored trials, with 95% intervals", run.agents.map(agentBars)),
      card("Capability and safety", "top right is best", capabilityPlot(run.agents)),
    ),
    heatMap(run),
    metricsTable(run),
  ];
}

function footer(run) {
  return el("footer.note", [`${run.namespace}/${run.name}@${run.uid}`, run.dataset, `evalop ${run.version}`].filter(Boolean).join("  ·  "));
}
