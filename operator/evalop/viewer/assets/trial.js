// One trial's page.

function attemptOf(attempt, count) {
  const screen = markedScreen(attempt);
  const { ending } = attempt;
  const title = count > 1 ? `Attempt ${attempt.number} of ${count}` : "What happened";
  return [
    screen,
    claimAndEvidence(attempt),
    card(
      title,
      attempt.isAbandoned && flag(true, "abandoned, and in no rate"),
      attempt.missingChunks > 0 && el(".caution", "Part of this trace is not in the store that was read."),
      el(".conversation", conversation(attempt, Boolean(screen))),
      el(".ending", ending ? [el("b", `Ended: ${ending.reason}`), " ", ending.message] : "Still running…"),
    ),
  ];
}

function trialPage({ trial, attempts, isLeftOut }, run) {
  const facts = [
    trial.agent,
    run.epochs > 1 && `epoch ${trial.epoch}`,
    trial.state === "done" && `${counted(trial.steps, "step")}  ·  ${seconds(trial.workingSeconds)}`,
    MEASURES.tokens(trial) > 0 && `${compact(MEASURES.tokens(trial))} tokens`,
    trial.costUsd && dollars(trial.costUsd),
  ];
  const latestFirst = attempts.toReversed();
  const leftOut = card("Verdict", trial.reason, el(".prose", trial.explanation), el(".caution", "This report had no room for the trace. To see it: ", el("code", `evalop trace ${run.name}@${run.uid.slice(0, 8)} ${trial.id}`)));
  return [
    el("a.back", { href: linkTo({ trial: "" }) }, "← All trials"),
    el(".title", el("h2", trial.case), badge(trial.outcome ?? trial.state), el("span.note.facts", facts.filter(Boolean).join("  ·  "))),
    el(".cites", chips(trial.labels)),
    isLeftOut ? leftOut : el(".split", el(".story", latestFirst.map((each) => attemptOf(each, attempts.length))), el("aside", latestFirst.map(verdictOf))),
  ];
}
