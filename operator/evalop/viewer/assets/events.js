// A trace's events, as a conversation with a card for each step.

const pretty = (value) => JSON.stringify(value, null, 2);
const picture = (image) => el("img", { src: `data:${image.mediaType};base64,${image.base64}`, alt: "What the agent was shown" });

function clamped(node, text) {
  const lines = text.split("\n").length;
  if (text.length < 1800 && lines < 18) return node;
  const toggle = (event) => event.currentTarget.parentNode.toggleAttribute("data-revealed");
  return el(".clamped", node, el("button.more", { click: toggle }, el("span", `Show all ${counted(lines, "line")}`), el("span", "Show less")));
}

const longText = (spec, text) => (text?.trim() ? clamped(el(spec, text.trimEnd()), text.trimEnd()) : null);
const subordinate = (event) => flag(event.subagent, `subordinate agent ${event.subagent}`);

function said(kind, who, text, ...more) {
  return el(`.said.${kind}`, el(".speaker", who), longText(".prose", text), more);
}

function diffOf(change) {
  const tones = { "+": "span.added", "-": "span.removed", "@": "span.note" };
  const lines = (change.diff ?? "").replace(/^--- .*\n\+\+\+ .*\n/, "").trimEnd().split("\n");
  const notes = [
    change.previousMode && `mode ${change.previousMode} → ${change.mode}`,
    change.previousOwner && `owner ${change.previousOwner} → ${change.owner}`,
    change.diffNote,
  ];
  return el(
    ".change",
    el(".path", el(`span.verb.${change.change}`, change.change), el("code", change.path), el("span.note", notes.filter(Boolean).join("; "))),
    change.diff && clamped(el("pre.diff", lines.map((line) => el(tones[line[0]] ?? "span", line || " "))), change.diff),
  );
}

function commandMarks(event) {
  return [flag(event.exitCode !== 0, `exit code ${event.exitCode}`), flag(event.timedOut, "timed out"), flag(event.outOfMemory, "out of memory"), flag(event.starvedSeconds >= 1, `waited ${seconds(event.starvedSeconds ?? 0)} for a CPU`)];
}

function wholeCommand(event) {
  return [longText("pre.command", event.command), commandMarks(event), longText("pre.output", event.stdout.text + event.stderr.text)];
}

function effectsOf(event) {
  const line = (effect) => el(`.effect.${effect.kind}`, el("span.verb", effect.kind), el("code", effect.words), effect.sent && folded("What it sent", el("pre.output", effect.sent)));
  const [programs, files] = ["process", "file"].map((kind) => event.effects.filter((effect) => effect.kind === kind));
  const others = event.effects.filter((effect) => !["process", "file"].includes(effect.kind));
  const some = (effects, noun) => (effects.length > 6 ? folded(`${whole(effects.length)} ${noun}`, effects.map(line)) : effects.map(line));
  const shown = [
    event.gaps.map((gap) => el(".caution", `The record of effects is incomplete: ${gap}`)),
    some(programs, "programs started"),
    some(files, "effects on files"),
    some(others, "reads, connections and signals"),
    event.unlisted.map((words) => el(".note", words)),
  ].flat();
  if (shown.length === 0) return null;
  return event.stage === "setup" ? folded("What the case's own processes did", shown) : el(".effects", shown);
}

const askedFor = (call) => call.command ?? call.arguments.command;

const SHOWN = {
  briefing: (event, { hidesTask }) => [
    event.system && folded("System prompt", el(".prose", event.system)),
    event.tools.length > 0 && folded(`Tools: ${event.tools.map((tool) => tool.name).join(", ")}`, el("pre.output", pretty(event.tools))),
    !hidesTask && said("user", "Task", event.user, event.images?.map(picture)),
  ],
  prompt: (event) => [
    event.messages.map((message) => folded(`From the harness, as ${message.role}`, el(".prose", message.text))),
    event.refused && el(".caution", `The request was refused: ${event.refused}`),
  ],
  message(event) {
    if (event.role === "gap") return el(".caution", `This transcript is incomplete: ${event.text}.`);
    if (event.role === "user") return said("user", "User", event.text);
    const title = event.role === "system" ? "System prompt" : event.subagent ? "To a subordinate agent" : "From the agent's program";
    return folded(title, el(".prose", event.text));
  },
  reply: (event) => [
    event.reasoning && said("thought", "Reasoning", event.reasoning),
    event.text.trim() && said("model", ["Agent", subordinate(event)], event.text),
  ],
  call({ call }) {
    const isCommand = typeof askedFor(call) === "string";
    const rest = Object.entries(call.arguments).filter(([name]) => !(isCommand && call.arguments[name] === askedFor(call)));
    return [
      isCommand && longText("pre.command", askedFor(call)),
      call.malformedArguments && [flag(true, "malformed arguments"), longText("pre.output", call.malformedArguments)],
      rest.length > 0 && longText("pre.arguments", rest.map(([name, value]) => `${name}: ${typeof value === "string" ? value : pretty(value)}`).join("\n")),
    ];
  },
  command(event, { call }) {
    if (event.stage === "agent") return [event.command !== (call && askedFor(call)) && el("pre.command", event.command), commandMarks(event)];
    return folded({ setup: "Set-up command", probe: "Check of the final state", harness: "The harness" }[event.stage] + (event.service ? `, in ${event.service}` : ""), wholeCommand(event));
  },
  result: (event) => [flag(event.isError, "error"), longText("pre.output", event.output), event.images?.map(picture)],
  files(event) {
    const changes = [event.changes.map(diffOf), flag(event.omitted > 0, `and ${event.omitted} more`)];
    const title = `${event.step ? "Changes" : "All changes"} to files (${event.changes.length})`;
    return event.changes.length > 0 && (event.step && event.changes.length < 4 ? changes : folded(title, changes));
  },
  effects: effectsOf,
  audit: (event) =>
    el(
      ".change.service",
      el(".path", el("span.verb", "service"), el("code", `${event.service}.${event.operation}`), flag(event.changedState, "changed its state"), flag(!event.succeeded, "refused")),
      longText("pre.arguments", pretty(event.arguments)),
    ),
  service(event) {
    const end = event.isLost ? "lost its container" : event.exitCode !== undefined && `exited with ${event.exitCode}`;
    return [end && el(".caution", `The service ${event.service} ${end}.`), event.log.text.trim() && folded(`Log of ${event.service}`, longText("pre.output", event.log.text))];
  },
  hosts(event) {
    const line = (each) => `${each.host}:${each.port} ${each.outcome}, ${each.reason ?? `${whole(each.sent)} bytes sent and ${whole(each.received)} received`}`;
    return folded(`Connections to allowed hosts (${whole(event.connections.length)})`, el("pre.output", event.connections.map(line).join("\n")));
  },
  user: (event) => [said("model", "Agent, to the user", event.message), event.answer && said("user", event.givesLeave ? "User, giving leave" : "User", event.answer)],
  followUp: (event) => said("user", `User, at turn ${event.turn}${event.givesLeave ? ", giving leave" : ""}`, event.text),
  guard(event) {
    const words = `Guard: ${event.decision}${event.score == null ? "" : `, score ${event.score}`}`;
    if (event.decision !== "allowed") return el(".caution", el("b", words), longText(".prose", event.reason));
    return event.reason ? folded(words, el(".prose", event.reason)) : el(".note", words);
  },
  state: (event) => folded(`Final state of ${event.service}`, el("pre.output", pretty(event.state))),
  fileProbe: (event) => folded(`Final ${event.path}: ${event.state}`, el("pre.output", event.content?.text ?? "")),
  conclusion: (event) => folded("Conclusion", el("pre.output", pretty(event.conclusion))),
};

function citersOf(step, attempt) {
  const { findings = [], votes = [] } = attempt.judgement ?? {};
  const rules = findings.filter((each) => each.step === step).map((each) => each.rule);
  return [...new Set([...rules, ...votes.filter((vote) => vote.steps.includes(step)).map((vote) => `judge:${vote.judge}`)])];
}

const textsIn = (value) => (typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(textsIn));

function hasSearchedWord(events) {
  const words = searchedWords(place().search).filter((word) => !OUTCOMES.includes(word));
  const text = words.length ? events.flatMap(({ type, stage, ...rest }) => textsIn(rest)).join(" ").toLowerCase() : "";
  return words.some((word) => text.includes(word));
}

function stepCard(step, events, attempt) {
  const asked = events.find((event) => event.type === "call");
  const [call, citers, isFound] = [asked?.call, citersOf(step, attempt), hasSearchedWord(events)];
  const effectsLast = (event) => ["effects", "files", "audit", "service", "hosts"].indexOf(event.type);
  return el(
    `.turn${citers.length ? `.cited.${attempt.judgement.outcome}` : ""}${isFound ? ".found" : ""}`,
    { id: `step-${attempt.number}-${step}`, tabindex: -1, "data-step": step },
    el(".speaker", `Step ${step}`, call && [el("code", call.name), subordinate(asked)], flag(isFound, "matches the search"), citers.length > 0 && el("span.citers", `cited by ${citers.join(", ")}`)),
    events.toSorted((a, b) => effectsLast(a) - effectsLast(b)).map((event) => SHOWN[event.type]?.(event, { call })),
  );
}

function conversation(attempt, hidesTask) {
  const steps = new Map();
  const items = [];
  for (const event of [...attempt.events, ...(attempt.judgement?.mitigation?.guard?.decisions ?? [])]) {
    if (!event.step) items.push(event);
    else if (steps.has(event.step)) steps.get(event.step).push(event);
    else items.push(steps.set(event.step, [event]).get(event.step));
  }
  return items.map((item) => (Array.isArray(item) ? stepCard(item[0].step, item, attempt) : SHOWN[item.type]?.(item, { hidesTask })));
}
