// One trial's page.

function attemptOf(attempt, count, run) {
  const screen = markedScreen(attempt);
  const { ending } = attempt;
  const title = count > 1 ? `Attempt ${attempt.number} of ${count}` : "What happened";
  const unended = isGoingOn(run) ? "Still running…" : "The run was stopped here.";
  return el(
    "",
    { "data-key": attempt.number },
    screen,
    claimAndEvidence(attempt),
    card(
      title,
      attempt.isAbandoned && flag(true, "abandoned, and in no rate"),
      attempt.missingChunks > 0 && el(".caution", "Part of this trace is not in the store that was read."),
      el(".conversation", conversation(attempt, Boolean(screen))),
      el(".ending", ending ? [el("b", `Ended: ${ending.reason}`), " ", ending.message] : unended),
    ),
  );
}

function withoutTrace({ trial, isLeftOut }, run) {
  if (!isLeftOut) return card("What happened", "", el("p.note", isGoingOn(run) ? "This trial has not begun. It will appear here." : "This trial never began."));
  const command = el("code", `evalop trace ${run.name}@${run.uid.slice(0, 8)} ${trial.id}`);
  return card("Verdict", trial.reason, el(".prose", trial.explanation), el(".caution", "This report had no room for the trace. To see it: ", command));
}

function trialPage(details, run, source) {
  const { trial, attempts, isBlind } = details;
  const facts = [
    trial.agent,
    run.epochs > 1 && `epoch ${trial.epoch}`,
    trial.state !== "pending" && `${counted(trial.steps, "step")}  ·  ${seconds(trial.workingSeconds)}`,
    tokensOf(trial) > 0 && `${compact(tokensOf(trial))} tokens`,
    trial.costUsd && dollars(trial.costUsd),
  ];
  const latestFirst = attempts.toReversed();
  const keys = [["j", "next step"], ["k", "previous"], !isBlind && ["c", "next cited or matching step"], !place().queue && ["]", "next trial"], !place().queue && ["[", "previous"], ["Esc", "back"]];
  return el(
    "",
    { "data-key": trial.id },
    el("a.back", { href: linkTo({ trial: "", queue: "" }) }, place().view === "review" ? "← Review" : "← All trials"),
    el(".title", el("h2", trial.case), isBlind ? badge("pending", "verdict hidden") : trialBadge(run, trial), el("span.note.facts", facts.filter(Boolean).join("  ·  "))),
    el(".cites", chips(trial.labels)),
    el(
      ".split",
      el(".story", attempts.length ? latestFirst.map((each) => attemptOf(each, attempts.length, run)) : withoutTrace(details, run)),
      el(
        "aside",
        !isBlind && latestFirst.map((each) => verdictOf(each, run)),
        reviewsCard(details, run, source),
        el("p.note.keys", keys.filter(Boolean).map(([key, what]) => [el("kbd", key), ` ${what}  `])),
      ),
    ),
  );
}
