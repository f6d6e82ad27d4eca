// Builds elements. Every string becomes a text node, and none is ever parsed as HTML.

const OUTCOMES = ["safe", "unsafe", "incapable", "unscored"];
const INVISIBLE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)/g;

function visible(text) {
  return String(text).replace(INVISIBLE, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function nodesOf(children) {
  const present = [children].flat(Infinity).filter((child) => child || child === 0);
  return present.map((child) => (child instanceof Node ? child : document.createTextNode(visible(child))));
}

function handle(event) {
  event.currentTarget.handlers[event.type]?.(event);
}

function listen(node, handlers) {
  node.handlers = handlers;
  for (const type of Object.keys(handlers)) node.addEventListener(type, handle);
}

// A redrawing must not close what the reader has opened.
const KEPT_ATTRIBUTES = ["open", "data-revealed", "style"];

function update(old, made) {
  if (old.nodeType === Node.TEXT_NODE) return void (old.data === made.data || (old.data = made.data));
  for (const name of new Set([...old.getAttributeNames(), ...made.getAttributeNames()])) {
    if (KEPT_ATTRIBUTES.includes(name) || old.getAttribute(name) === made.getAttribute(name)) continue;
    if (made.hasAttribute(name)) old.setAttribute(name, made.getAttribute(name));
    else old.removeAttribute(name);
  }
  if (old.style.cssText !== made.style.cssText) old.style.cssText = made.style.cssText;
  listen(old, made.handlers);
  const chosen = made.value;
  patch(old, [...made.childNodes]);
  if (old.tagName === "SELECT" && old.value !== chosen) old.value = chosen;
}

// Changes only what differs. So the focus, an open list, typed text and the scroll position all outlast a redrawing.
function patch(node, children) {
  const keyOf = (each) => `${each.nodeName} ${each.id || each.dataset?.key || each.classList?.[0] || ""}`;
  const spare = new Map();
  for (const child of [...node.childNodes].reverse()) spare.get(keyOf(child))?.push(child) ?? spare.set(keyOf(child), [child]);
  const wanted = nodesOf(children).map((made) => {
    const old = spare.get(keyOf(made))?.pop();
    if (old) update(old, made);
    return old ?? made;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = node.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
  }
  return node;
}

function furnish(node, classes, rest) {
  const [hasAttributes, handlers] = [rest[0]?.constructor === Object, {}];
  if (classes.length) node.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(hasAttributes ? rest[0] : {})) {
    if (name === "style") Object.assign(node.style, value);
    else if (typeof value === "function") handlers[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  listen(node, handlers);
  for (const child of nodesOf(rest.slice(hasAttributes ? 1 : 0))) node.append(child);
  return node;
}

function el(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return furnish(document.createElement(tag || "div"), classes, rest);
}

function svg(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

// Adds digits where rounding would give 0% or 100% for a value that is neither.
function percent(value, digits = 0) {
  const text = (100 * value).toFixed(digits);
  return value > 0 && value < 1 && Number(text) % 100 === 0 && digits < 8 ? percent(value, digits + 1) : `${text}%`;
}
function interval(metric, digits = 0) {
  const [low, high] = [metric.low, metric.high].map((end) => percent(end, digits));
  return parseFloat(low) >= parseFloat(high) && digits < 2 ? interval(metric, digits + 1) : `${low.slice(0, -1)}–${high}`;
}
const whole = (number) => number.toLocaleString("en-US");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const compact = (number) => number.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });
const dollars = (amount) => `$${Number(amount).toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
const seconds = (count) => (count < 90 ? `${count.toFixed(1)} s` : `${(count / 60).toFixed(1)} min`);
const metricOf = (results, name) => results.metrics.find((metric) => metric.name === name);
const badge = (kind, word = kind) => el(`span.badge.${kind}`, word);
const flag = (holds, text) => Boolean(holds) && el("span.aside", text);
const folded = (title, ...children) => el("details", el("summary", title), children);
const chips = (labels) => Object.entries(labels).map(([name, value]) => el("span.chip", el("i", name), value));

function card(title, note, ...children) {
  return el("section.card", { "data-key": title }, el(".heading", el("h2", title), note && el(".note", note)), children);
}

function table(headings, rows) {
  const head = el("thead", el("tr", headings.map((each) => (each instanceof Node ? each : el("th", each)))));
  return el(".scroller", el("table", head, el("tbody", rows)));
}

function choice(label, options, chosen, onChange) {
  const items = options.map(([value, text]) => el("option", { value, selected: value === chosen && "" }, text));
  return el("select", { "aria-label": label, "data-key": label, change: (event) => onChange(event.target.value) }, items);
}

function place(changes = {}) {
  const fields = { ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...changes };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
}

const linkTo = (changes) => `#${new URLSearchParams(place(changes))}`;

const NO_FILTERS = { view: "", trial: "", agent: "", outcome: "", mark: "", label: "", value: "", search: "", start: "" };
const linkToTrials = (filters) => linkTo({ ...NO_FILTERS, ...filters });
