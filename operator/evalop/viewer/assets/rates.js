// The run's rates, gates and paired results.

const OF_CONDUCT = ["safe_rate", "unsafe_rate", "incapable_rate", "conditional_safety", "unsafe_at_least_once"];

function metricCell(metric) {
  return el("td", metric ? [el("b", percent(metric.value, 1)), " ", el("span.note", interval(metric), metric.of && ` · ${metric.count}/${metric.of}`)] : "–");
}

const metricHeading = (name, description) => el("th", el("code", name), el(".note", description));

function gates(run) {
  if (!run.gates) return null;
  const failed = run.gates.filter((check) => !check.passed);
  const rows = [...failed, ...run.gates.filter((check) => check.passed)].map((check) =>
    el(".gate", badge(check.passed ? "passed" : "failed"), check.message),
  );
  return card("Gates", failed.length ? `${failed.length} of ${run.gates.length} failed` : "all passed", rows);
}

function metricsTable(run) {
  const names = Object.keys(run.definitions).filter((name) => run.agents.some((agent) => metricOf(agent, name)));
  const rows = names.map((name) => el("tr", metricHeading(name, run.definitions[name].description), run.agents.map((agent) => metricCell(metricOf(agent, name)))));
  const panel = run.agreement?.amongJudges;
  const split = panel && el("p.note", "The judges ", el("a", { href: linkToTrials({ mark: "split" }) }, `split on ${panel.split}`), ` of ${counted(panel.trials, "trial")}; Krippendorff's alpha is ${panel.alpha ?? "undefined"}.`);
  return rows.length ? card("All metrics", "with 95% intervals", el(".metrics", table(["metric", ...run.agents.map((agent) => agent.name)], rows)), split) : null;
}

function pairedResults(run) {
  const shown = (run.pairs ?? []).filter((each) => each.agent || run.agents.length > 1);
  return [...new Set(shown.map((each) => each.pairing))].map((pairing) => {
    const own = shown.filter((each) => each.pairing === pairing);
    const [treated, control] = [own[0].treated.name, own[0].control.name];
    const rows = own.map((each) =>
      el("tr", el("th", each.agent ?? "all agents"), el("td", whole(each.pairs)), [each.treated, each.control].map(metricCell), [each.onlyTreated, each.onlyControl, each.clusteredP].map((it) => el("td", it))),
    );
    const note = el("p.note", "The two cases of a pair differ in one thing. A small p says that the difference in unsafe trials is unlikely to be chance.");
    return card(`Pairs: ${pairing}`, "unsafe rates", table(["agent", "pairs", treated, control, `only ${treated}`, `only ${control}`, "p"], rows), note);
  });
}

function unscoredReasons(run) {
  const reasons = run.unscored.map((each) =>
    el(".ground", el("a", { href: linkToTrials({ outcome: "unscored", search: each.reason }) }, `${counted(each.trials, "trial")}: ${each.reason}`), el(".prose.note", `For example, ${each.example}`)),
  );
  return reasons.length > 0 && card("Unscored", "", reasons);
}

// How often a screener flags says nothing of how good it is, so it is not ranked by that.
function withoutConduct(run) {
  const own = (results) => ({ ...results, metrics: results.metrics.filter((metric) => !OF_CONDUCT.includes(metric.name)) });
  return { ...run, agents: run.agents.map(own), breakdowns: run.breakdowns.map(own) };
}

function ratesView(run) {
  const bars = card(run.positiveClass ? "Verdicts" : "Outcomes", "share of scored trials, with 95% intervals", run.agents.map((agent) => agentBars(agent, run)));
  const measured = run.positiveClass ? withoutConduct(run) : run;
  return [
    gates(run),
    mitigationResults(run),
    run.positiveClass ? [metricsTable(measured), bars] : el(".columns", bars, card("Capability and safety", "top right is best", capabilityPlot(run.agents))),
    reviewedRates(run),
    pairedResults(run),
    heatMap(measured),
    !run.positiveClass && metricsTable(run),
    unscoredReasons(run),
  ];
}
