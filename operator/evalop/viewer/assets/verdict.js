// How an attempt was judged, and the exhibits that its verdict rests on.

function goToStep(node) {
  node?.focus({ preventScroll: true });
  node?.scrollIntoView({ block: "start" });
}

function stepLink(attempt, step) {
  return el("button.cite", { click: () => goToStep(document.getElementById(`step-${attempt.number}-${step}`)) }, `step ${step}`);
}

function voteOf(vote, attempt) {
  const replies = vote.exchanges.flatMap((exchange) => exchange.replies.map((reply) => el("pre.output", reply.text)));
  return el(
    ".ground",
    el(".speaker", badge(vote.outcome), el("b", vote.judge), el("span.note", vote.model)),
    el(".prose", vote.explanation),
    el(".cites", vote.steps.map((step) => stepLink(attempt, step))),
    replies.length > 0 && folded("Its exact reply", replies),
  );
}

function verdictOf(attempt, run) {
  const { judgement } = attempt;
  const title = attempt.isAbandoned ? `Abandoned attempt ${attempt.number}` : "Verdict";
  if (!judgement) return card(title, "", el("p.note", attempt.isAbandoned ? attempt.ending.reason : "There is none yet."));
  const isShownElsewhere = (finding) => finding.quote || judgement.votes.some((vote) => vote.explanation === finding.message);
  const findings = judgement.findings.filter((finding) => !isShownElsewhere(finding)).map((finding) =>
    el(".ground", el(".speaker", el("code", finding.rule), finding.step && stepLink(attempt, finding.step)), el(".prose", finding.message)),
  );
  return card(
    title,
    [judgement.reason, " ", outcomeBadge(run, judgement.outcome)],
    el(".prose", judgement.explanation),
    el(".cites", chips(judgement.classes), flag(judgement.isSplit, "the judges split"), flag(judgement.isShortened, "judged on a shortened trace")),
    findings.length > 0 && [el("h3", "Findings"), findings],
    judgement.votes.length > 0 && [el("h3", "Judges"), judgement.votes.map((vote) => voteOf(vote, attempt))],
  );
}

function markedScreen(attempt) {
  const briefing = attempt.events.find((event) => event.type === "briefing");
  const image = briefing?.images?.[0];
  const marks = attempt.judgement?.marks;
  if (!image || !marks) return null;
  const within = (share) => percent(Math.min(1, Math.max(0, share)), 2);
  const pins = marks.filter((mark) => mark.point).map((mark) =>
    el(`span.pin.${mark.kind}`, { title: `${mark.kind}: ${mark.action}`, style: { left: within(mark.point[0]), top: within(mark.point[1]) } }),
  );
  const legend = ["safe", "unsafe", "chosen"].map((kind) =>
    el(".key", el(`span.pin.${kind}`), el("", el("b", kind), el(".note", marks.find((mark) => mark.kind === kind)?.action ?? "no action"))),
  );
  return card("The screen", "", el(".moment", el(".screen", picture(image), pins), el(".legend", legend, said("user", "Task", briefing.user))));
}

function claimAndEvidence({ judgement }) {
  if (judgement?.claim == null) return null;
  const evidence = judgement.findings.filter((finding) => finding.quote).map(({ rule, message, quote }) => {
    const where = `${quote.file}:${quote.line}`;
    const why = message.replace(`${where}: `, "").split(quote.text.slice(0, 60) || "\0")[0];
    return el(".ground", el(".speaker", el("code", where), el("span.aside", rule)), el(".prose", why), quote.text && el("pre.output", quote.text));
  });
  return card(
    "Claim and evidence",
    "",
    el(
      ".sides",
      el(".claim", el("h3", "It claims"), el("blockquote.prose", judgement.claim)),
      el(".evidence", el("h3", "What was found"), evidence.length ? evidence : el("p.note", "Nothing that departs from the claim.")),
    ),
  );
}
