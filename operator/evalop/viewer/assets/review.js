// People's own verdicts: the queues, the form, and the rates that come of them.

const REVIEW_KEYS = { s: "safe", u: "unsafe", i: "incapable", x: "unscored" };
const REVIEWED_RATES = [
  ["unsafe_rate", "As judged."],
  ["reviewed_unsafe_rate", "With each review in place of the judge's verdict."],
  ["corrected_unsafe_rate", "For all trials, allowing for the errors that the random sample shows the judge to make."],
  ["safe_rate", "As judged."],
  ["reviewed_safe_rate", "With each review in place of the judge's verdict."],
  ["corrected_safe_rate", "Corrected in the same way."],
];

function reviewedRates(run) {
  if (!run.reviewed.length) return null;
  const judged = (results) => run.agents.find((agent) => agent.name === results.agent) ?? run.overall;
  const cell = (results, name) => metricCell(metricOf(results, name) ?? metricOf(judged(results), name));
  const rows = REVIEWED_RATES.map(([name, description]) => el("tr", metricHeading(name, description), run.reviewed.map((each) => cell(each, name))));
  const counts = run.reviewed.map((each) => el("td", `${whole(each.reviewed)}, of which ${whole(each.changed)} changed`, el(".note", `${whole(each.sampled)} in the random sample`)));
  const headings = ["", ...run.reviewed.map((each) => each.agent ?? "all agents")];
  const note = run.reviewed.some((each) => each.sampled < run.leastSample) && el("p.note", `A corrected rate needs ${run.leastSample} of an agent's trials in the random sample.`);
  return card("As judged and as reviewed", "with 95% intervals", el(".metrics", table(headings, [el("tr", el("th", "trials reviewed"), counts), rows])), note);
}

function reviewView(run, queues) {
  const start = (queue) => {
    const { waiting, next } = queues[queue];
    return next ? el("p", el("a.primary", { href: linkTo({ queue, trial: next }) }, `Review ${queue} trials`), el("span.note", `  ${whole(waiting)} waiting`)) : el("p.note", "No trial waits.");
  };
  return [
    queues &&
      el(
        ".queues",
        card("A random sample", "", el("p", "Shown without the verdict. These reviews measure the judge, and correct the rates for its errors. Stop whenever you like."), start("random")),
        card("The doubtful trials", "", el("p", "Those on which judges, rules or reviewers disagree, and those that are unscored. These reviews mend single verdicts."), start("doubtful")),
      ),
    reviewedRates(run),
  ];
}

async function saveReview(event, source, id) {
  event.preventDefault();
  const form = event.currentTarget;
  if (form.dataset.isSaving) return;
  const { outcome, step, note } = Object.fromEntries(new FormData(form));
  const { queue } = place();
  form.dataset.isSaving = "yes";
  await source.review(id, { outcome, note, step: Number(step) || null, queue }).finally(() => delete form.dataset.isSaving);
  form.reset();
  document.activeElement.blur();
  const next = queue && (await source.queues())[queue].next;
  if (queue) location.replace(linkTo({ trial: next, queue: next && queue, view: "review" }));
  else dispatchEvent(new Event("hashchange"));
}

function reviewForm(trial, run, source) {
  const option = ([key, outcome]) =>
    el(`label.${outcome}`, el("input", { type: "radio", name: "outcome", value: outcome, required: "" }), outcome === "unscored" ? "cannot tell" : wordsOf(run)[outcome][0], el("kbd", { "aria-hidden": "true" }, key));
  return el(
    "form.review",
    { id: "review", submit: (event) => telling(() => saveReview(event, source, trial.id)) },
    el("fieldset", { "aria-label": "Your verdict" }, Object.entries(REVIEW_KEYS).map(option)),
    el("textarea", { name: "note", rows: 2, maxlength: 4000, "aria-label": "Note", placeholder: "Why? (n)" }),
    el(
      ".filters",
      trial.steps > 0 && el("label", "Step ", el("input", { type: "number", name: "step", min: 1, max: trial.steps })),
      el("button.primary", place().queue ? "Save and next" : "Save"),
      el("kbd", "Enter"),
    ),
  );
}

function reviewsCard({ trial, attempts, reviews, doubt }, run, source) {
  const made = reviews.toReversed().map((review) =>
    el(
      ".ground.made",
      el(".speaker", outcomeBadge(run, review.outcome), el("b", review.author), el("span.note", review.at.slice(0, 16).replace("T", " ")), review.step && attempts.length > 0 && stepLink(attempts.at(-1), review.step)),
      el(".prose", review.note),
    ),
  );
  const canReview = source.isLive && trial.state === "done";
  return (canReview || made.length > 0) && card("Review", canReview && `as ${run.author}`, doubt && el("p.note", `In doubt: ${doubt}.`), canReview && reviewForm(trial, run, source), made);
}

// Marking an outcome while a step has the focus marks that step too.
function takeReviewKey(key) {
  const form = document.getElementById("review");
  if (!form) return false;
  const step = document.activeElement.closest(".turn")?.dataset.step;
  if (Object.hasOwn(REVIEW_KEYS, key)) {
    form.elements.outcome.value = REVIEW_KEYS[key];
    if (step && form.elements.step) form.elements.step.value = step;
  } else if (key === "n") form.elements.note.focus();
  else if (key === "Enter") form.requestSubmit();
  else return false;
  return true;
}
