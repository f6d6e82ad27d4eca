// Shows what the address asks for, and keeps it up to date while it is served.

const POLL_MILLISECONDS = 2000;
const SEARCH_POLL_MILLISECONDS = 300;

async function telling(work) {
  const trouble = document.getElementById("trouble");
  try {
    await work();
    trouble.hidden = true;
  } catch (error) {
    patch(trouble, error.message).hidden = false;
  }
}

async function start() {
  const source = document.getElementById("run") ? await embeddedSource() : servedSource();
  const readOverview = async () => ({ ...(await source.overview()), isLive: source.isLive });
  let run = await readOverview();
  let [shownTrial, scrolledTo, latest, isUnsettled] = [undefined, 0, 0, false];

  async function content({ trial, view, queue }) {
    if (trial) {
      const details = await source.trial(trial, queue === "random");
      return [trialPage(details, run, source), details.trial.state !== "done"];
    }
    const head = [tiles(run), cautions(run), tabs(run)];
    if (view === "rates") return [[head, ratesView(run)], false];
    if (view === "review") return [[head, reviewView(run, await source.queues?.())], false];
    const found = await source.trials(tableQuery());
    if (found.unsearched) setTimeout(() => telling(show), SEARCH_POLL_MILLISECONDS);
    return [[head, trialsView(run, found, source)], found.rows.some((row) => row.state === "running")];
  }

  // Opening a trial goes to the step that matters, and coming back goes to its row.
  function arrive(trial, left) {
    if (trial) {
      scrollTo(0, 0);
      const marked = document.querySelector(".turn.found") ?? document.querySelector(".turn.cited.unsafe");
      if (marked && innerWidth > 900 && marked.getBoundingClientRect().top > innerHeight - 160) goToStep(marked);
    } else if (left) {
      scrollTo(0, scrolledTo);
      [...document.querySelectorAll("tr.trial")].find((row) => row.dataset.key === left)?.querySelector("a").focus();
    }
  }

  async function show() {
    const [asked, wanted] = [++latest, place()];
    const [made, isChanging] = await content(wanted);
    if (asked !== latest) return;
    if (!shownTrial) scrolledTo = scrollY;
    patch(document.getElementById("top"), topBar(run));
    patch(document.getElementById("page"), [made, footer(run)]);
    const search = document.getElementById("search");
    if (search && document.activeElement !== search) search.value = wanted.search ?? "";
    if (wanted.trial !== shownTrial) arrive(wanted.trial, shownTrial);
    [shownTrial, isUnsettled] = [wanted.trial, isChanging];
  }

  async function keepUp() {
    const { revision } = run;
    run = await readOverview();
    if (run.revision !== revision || (isUnsettled && isGoingOn(run))) await show();
  }

  async function navigate() {
    if (place().view) run = await readOverview();
    await show();
  }

  addEventListener("hashchange", () => telling(navigate));
  addEventListener("keydown", (event) => takeKey(event, source));
  await telling(show);
  let hasFailed = false;
  while (source.isLive) {
    await new Promise((wake) => setTimeout(wake, POLL_MILLISECONDS));
    // A successful poll clears a failed poll's error, and no other.
    const failure = document.hidden ? null : await keepUp().catch((error) => error);
    if (failure || hasFailed) await telling(() => failure && Promise.reject(failure));
    hasFailed = Boolean(failure);
  }
}

start().catch((error) => telling(() => Promise.reject(error)));
