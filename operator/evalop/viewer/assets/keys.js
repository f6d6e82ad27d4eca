// The keyboard.

function neighbour(selector, shift, within = selector) {
  const all = [...document.querySelectorAll(selector)];
  const current = document.activeElement.closest(within);
  const side = shift > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const beyond = all.filter((each) => !current || current.compareDocumentPosition(each) & side);
  return shift > 0 ? beyond[0] : beyond.at(-1);
}

// Opens the next or previous trial, in the table's order and across its pages.
async function openNeighbour(source, shift) {
  const query = tableQuery();
  const start = Number(query.start) || 0;
  const { rows, count } = await source.trials(query);
  const position = start + rows.findIndex((each) => each.id === place().trial) + shift;
  if (position < 0 || position >= count || place().queue) return;
  const page = position - (position % PAGE_SIZE);
  const there = page === start ? rows : (await source.trials({ ...query, start: page })).rows;
  location.replace(linkTo({ start: page, trial: there[position - page].id }));
}

function actionsFor(source) {
  if (!place().trial) {
    const move = (shift) => () => neighbour(".trial .case a", shift)?.focus();
    return { j: move(1), k: move(-1), "/": () => document.getElementById("search")?.focus() };
  }
  const marked = ".turn.cited, .turn.found";
  return {
    j: () => goToStep(neighbour(".turn", 1)),
    k: () => goToStep(neighbour(".turn", -1)),
    c: () => goToStep(neighbour(marked, 1, ".turn") ?? document.querySelector(marked)),
    "]": () => openNeighbour(source, 1),
    "[": () => openNeighbour(source, -1),
    Escape: () => (location.hash = linkTo({ trial: "", queue: "" })),
  };
}

function takeKey(event, source) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.matches("textarea, select, input:not([type=radio])")) {
    if (key === "Escape") target.blur();
    if (key === "Enter" && !event.shiftKey && target.name === "note" && takeReviewKey(key)) event.preventDefault();
    return;
  }
  if (key === "Enter" && target.matches("a, button, summary")) return;
  const actions = actionsFor(source);
  if (Object.hasOwn(actions, key)) telling(actions[key]);
  else if (!takeReviewKey(key)) return;
  event.preventDefault();
}
