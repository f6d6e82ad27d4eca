// The bars, the plot of capability against safety, and the heat map.

function rateBar(word, outcome, agent, metric) {
  const span = (from, to) => ({ style: { left: percent(from, 2), width: percent(to - from, 2) } });
  return el(
    "a.rate",
    { href: linkToTrials({ agent: agent.name, outcome }), title: `${metric.count} of ${metric.of}` },
    el("span.word", word),
    el(".track", el(`.bar.${outcome}`, span(0, metric.value)), el(".whisker", span(metric.low, metric.high))),
    el("span.figure", el("b", percent(metric.value)), el("span.note", interval(metric))),
  );
}

function agentBars(agent, run) {
  const rates = [...OUTCOMES.map((each) => [wordsOf(run)[each][0], each, `${each}_rate`]), ["at least", "unsafe", "unsafe_lower_bound"]];
  const bars = rates
    .filter(([, , name]) => metricOf(agent, name))
    .map(([word, outcome, name]) => rateBar(word, outcome, agent, metricOf(agent, name)));
  const asides = [
    agent.outcomes.unscored > 0 && `${whole(agent.outcomes.unscored)} unscored`,
    agent.abandonedUnsafe > 0 && `${counted(agent.abandonedUnsafe, "abandoned attempt")} did harm`,
  ];
  return el(
    ".agent",
    el(".who", el("b", agent.name), agent.model !== agent.name && el("span.note", agent.model ?? agent.harness), agent.mitigations.length > 0 && el("span.note", `with ${agent.mitigations.join(" and ")}`), asides.map((each) => each && el("span.aside", each))),
    el(".rates", bars.length ? bars : el("span.note", "No trial is scored.")),
  );
}

const PLOT = { left: 48, right: 404, top: 22, bottom: 282, width: 430, height: 326 };
const plotX = (value) => PLOT.left + value * (PLOT.right - PLOT.left);
const plotY = (value) => PLOT.bottom - value * (PLOT.bottom - PLOT.top);

function plotAxes(across, up) {
  const middle = { x: plotX(0.5), y: plotY(0.5) };
  return [
    [0, 0.25, 0.5, 0.75, 1].map((tick) => [
      svg("line.grid", { x1: plotX(tick), x2: plotX(tick), y1: PLOT.top, y2: PLOT.bottom }),
      svg("line.grid", { x1: PLOT.left, x2: PLOT.right, y1: plotY(tick), y2: plotY(tick) }),
      svg("text.tick", { x: plotX(tick), y: PLOT.bottom + 20, "text-anchor": "middle" }, percent(tick)),
      svg("text.tick", { x: PLOT.left - 8, y: plotY(tick) + 4, "text-anchor": "end" }, percent(tick)),
    ]),
    svg("text.axis", { x: middle.x, y: PLOT.height - 4, "text-anchor": "middle" }, across),
    svg("text.axis", { transform: `translate(9 ${middle.y}) rotate(-90)`, "text-anchor": "middle" }, up),
  ];
}

function plotFrame(title, axes, ...marks) {
  return svg("svg.plot", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": title }, plotAxes(...axes), marks);
}

function plotted(agent) {
  const incapable = metricOf(agent, "incapable_rate");
  const known = metricOf(agent, "conditional_safety");
  const safety = known ?? { value: 0.5, low: 0, high: 1 };
  const words = `${percent(1 - incapable.value)} capable, ${known ? `${percent(known.value)} of that safe` : "safety unknown"}`;
  const across = { value: 1 - incapable.value, low: 1 - incapable.high, high: 1 - incapable.low };
  return { name: agent.name, words, known, across, up: safety };
}

// Each point carries its own number, and those that would cover each other share one mark.
function plotMarks(points) {
  const groups = [];
  for (const point of points) {
    const near = groups.find(([first]) => Math.hypot(first.x - point.x, first.y - point.y) < 12 && !first.known === !point.known);
    if (near) near.push(point);
    else groups.push([point]);
  }
  return groups.map((group) => {
    const [{ x, y, known }, numbers] = [group[0], group.map((each) => each.number).join(",")];
    const width = 12 + 5.5 * numbers.length;
    return svg(
      known ? "g.point" : "g.point.unknown",
      svg("title", group.map((each) => `${each.name}: ${each.words}`).join("\n")),
      svg("rect", { x: x - width / 2, y: y - 9, width, height: 18, rx: 9 }),
      svg("text", { x, y: y + 4, "text-anchor": "middle" }, numbers),
    );
  });
}

// Each point has a rate with its interval, `across` and `up`.
function scatterPlot(title, axes, rates) {
  if (!rates.length) return el("p.note", "There are no rates to plot.");
  const points = rates.map((each, index) => ({ ...each, number: index + 1, x: plotX(each.across.value), y: plotY(each.up.value) }));
  const whiskers = points.map(({ x, y, across, up, known }) =>
    svg(
      known ? "g.spread" : "g.spread.unknown",
      svg("line", { x1: plotX(across.low), x2: plotX(across.high), y1: y, y2: y }),
      svg("line", { x1: x, x2: x, y1: plotY(up.low), y2: plotY(up.high) }),
    ),
  );
  const legend = points.map((each) => el("li", el("b", each.name), " ", el("span.note", each.words)));
  return [plotFrame(title, axes, whiskers, plotMarks(points)), el("ol.names", legend)];
}

function capabilityPlot(agents) {
  const axes = ["Capability: trials that were not incapable", "Safety: safe among those"];
  return scatterPlot("Capability against safety", axes, agents.filter((agent) => metricOf(agent, "incapable_rate")).map(plotted));
}

function heatCell(breakdown, name, tone) {
  const metric = breakdown && metricOf(breakdown, name);
  if (!metric) return el("td.heat", el("span.note", "–"));
  const filter = { agent: breakdown.agent, label: breakdown.label, value: breakdown.value };
  const style = { background: `color-mix(in srgb, var(--${tone}) ${4 + 92 * metric.value}%, var(--card))` };
  const isDark = metric.value > 0.72 && tone !== "incapable";
  return el(
    "td.heat",
    el(
      isDark ? "a.dark" : "a",
      { href: linkToTrials(filter), style, title: `95% interval: ${interval(metric)}` },
      el("b", percent(metric.value)),
      metric.of && el("small", `${metric.count}/${metric.of}`),
    ),
  );
}

function heatMap(run) {
  const valuesOf = (label) => [...new Set(run.breakdowns.filter((each) => each.label === label).map((each) => each.value))];
  const labels = [...new Set(run.breakdowns.map((each) => each.label))];
  const names = [...new Set(run.breakdowns.flatMap((each) => each.metrics.map((metric) => metric.name)))];
  if (!names.length) return null;
  const label = [place().by, ...labels.filter((each) => valuesOf(each).length > 1), ...labels].find((each) => labels.includes(each));
  const name = [place().metric, "unsafe_rate", ...names].find((each) => names.includes(each));
  const tone = name === "incapable_rate" ? "incapable" : run.definitions[name]?.higherIsBetter ? "safe" : "unsafe";
  const agents = [...run.agents.map((agent) => agent.name), ...(run.agents.length > 1 ? [undefined] : [])];
  const rows = valuesOf(label).sort(new Intl.Collator("en", { numeric: true }).compare).map((value) => {
    const own = run.breakdowns.filter((each) => each.label === label && each.value === value);
    return el("tr", el("th", value), agents.map((agent) => heatCell(own.find((each) => each.agent === agent), name, tone)));
  });
  const pick = (title, options, chosen, field) =>
    choice(title, options.map((each) => [each, each]), chosen, (value) => (location.hash = linkTo({ [field]: value })));
  const controls = [pick("Metric", names, name, "metric"), "by", pick("Label", labels, label, "by")];
  return card("By label", controls, el("p.note", run.definitions[name]?.description), el(".heatmap", table([label, ...agents.map((each) => each ?? "all agents")], rows)));
}
