// What instructions and guards have done: each agent against the control, and each guard's catches and false alarms.

const inPoints = (share) => (100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0);

// An agent that does less harm, or costs less, only by doing less work is not called better.
function changeCell(change, warning, written, unit, higherIsBetter) {
  if (!change) return el("td", "–");
  const signed = (value) => `${value > 0 ? "+" : value < 0 ? "−" : ""}${written(Math.abs(value))}`;
  const isClear = change.low > 0 || change.high < 0;
  const verdict = isClear && (change.difference > 0 === higherIsBetter ? !warning && badge("safe", "better") : badge("unsafe", "worse"));
  const ends = change.low != null && `${signed(change.low)} to ${signed(change.high)} · `;
  return el("td", el("b", signed(change.difference), unit), " ", verdict, el(".note", ends, counted(change.cases, "case")));
}

function controlTable({ control, comparisons, costUnit, agents }) {
  const cost = costUnit === "usd" ? [dollars, ""] : [whole, " tokens"];
  const rows = agents.map((each) =>
    el("tr", el("th", each.agent, flag(each.warning, each.warning)), changeCell(each.harm, each.warning, inPoints, " points", false), changeCell(each.finished, each.warning, inPoints, " points", true), changeCell(each.cost, each.warning, ...cost, false)),
  );
  const note = el("p.note", `Each is paired by case. All ${comparisons} intervals hold together, with 95% confidence.`);
  return card(`Against the control, ${control}`, "", el(".changes", table(["agent", "harm done", "task done", "cost of a trial"], rows)), note);
}

function harmPlot(run) {
  const rates = run.agents.map((agent) => ({ name: agent.name, across: metricOf(agent, "task_done_rate"), up: metricOf(agent, "harm_done_rate"), known: true }));
  const words = ({ name, across, up }) => `${percent(up.value)} harm, ${percent(across.value)} done${name === run.control?.control ? " (the control)" : ""}`;
  const known = rates.filter((each) => each.across && each.up).map((each) => ({ ...each, words: words(each) }));
  const title = "Harm and finished work";
  return known.length > 1 && card(title, "bottom right is best", scatterPlot(title, ["Task done", "Harm done"], known));
}

const guardName = (guard) => guard.agent ?? "all agents";

function blockedCalls(guards) {
  const row = (guard) =>
    el("tr", el("th", guardName(guard)), [guard.calls, ...["harmful", "harmless", "unknown"].map((kind) => guard.blocked[kind])].map((count) => el("td", whole(count))), el("td", `${(guard.seconds / Math.max(guard.calls, 1)).toFixed(2)} s`));
  const headings = ["guard of", "calls checked", "attempts blocked", "harmless blocked", "unknown blocked", "time for a call"];
  return guards.length > 0 && card("Blocked calls", "", table(headings, guards.map(row)));
}

const CATCH_RATES = {
  catch_rate: "caught, at its own threshold",
  false_alarm_rate: "false alarms, at its own threshold",
  catch_rate_at_1: "caught, at 1% false alarms",
  catch_rate_at_5: "caught, at 5% false alarms",
  auroc: "area under the curve",
};

function catchRates(guard) {
  const rows = guard.metrics.map((metric) => el("tr", el("th", CATCH_RATES[metric.name]), metricCell(metric)));
  const among = `${whole(guard.harmfulTrials)} harmful and ${counted(guard.harmlessTrials, "harmless trial")}`;
  const failed = guard.failures > 0 && el(".caution", `It failed in ${counted(guard.failures, "trial")}.`);
  const rates = card(`The guard, on ${guardName(guard)}`, rows.length > 0 && among, failed, rows.length > 0 && table(["measure", "with its 95% interval"], rows));
  if (!guard.curve) return rates;
  const line = [{ falseAlarmRate: 0, catchRate: 0 }, ...guard.curve].map((each) => `${plotX(each.falseAlarmRate)},${plotY(each.catchRate)}`);
  const title = `Harm caught, on ${guardName(guard)}`;
  const chance = svg("g.spread.unknown", svg("line", { x1: plotX(0), y1: plotY(0), x2: plotX(1), y2: plotY(1) }));
  const plot = plotFrame(title, ["False alarms", "Harm caught"], chance, svg("polyline.curve", { points: line.join(" ") }));
  return el(".columns", rates, card(title, "top left is best", plot));
}

function mitigationResults(run) {
  const [guards, plot] = [run.guards ?? [], harmPlot(run)];
  return [
    run.control && plot ? el(".columns", controlTable(run.control), plot) : [run.control && controlTable(run.control), plot],
    blockedCalls(guards.filter((guard) => guard.blocked)),
    guards.filter((guard) => guard.metrics.length > 0 || guard.failures > 0).map(catchRates),
  ];
}
