// Shows what the address asks for, and keeps it up to date while the run goes on.

const POLL_MILLISECONDS = 2000;

async function telling(work) {
  const trouble = document.getElementById("trouble");
  try {
    await work();
    trouble.hidden = true;
  } catch (error) {
    fill(trouble, error.message).hidden = false;
  }
}

async function start() {
  const source = document.getElementById("run") ? await embeddedSource() : servedSource();
  const [page, sections, trials] = [document.getElementById("page"), el(""), trialTable(source)];
  let run = await source.overview();
  let [shownTrial, shownExtent, scrolledTo] = [null, "", 0];

  async function showTrial(id) {
    const details = await source.trial(id);
    const extent = `${id} ${details.trial.state} ${details.attempts.map((each) => [each.events.length, !each.ending, !each.judgement])}`;
    if (place().trial !== id || extent === shownExtent) return;
    if (!shownTrial) scrolledTo = scrollY;
    fill(page, [trialPage(details, run), footer(run)]);
    if (shownTrial !== id) scrollTo(0, 0);
    [shownTrial, shownExtent] = [id, extent];
  }

  async function show() {
    fill(document.getElementById("top"), topBar(run, source.isLive));
    if (place().trial) return showTrial(place().trial);
    fill(sections, overviewSections(run));
    if (!sections.isConnected) fill(page, [sections, trials.node, footer(run)]);
    await trials.update(run);
    if (shownTrial) scrollTo(0, scrolledTo);
    [shownTrial, shownExtent] = [null, ""];
  }

  async function keepUp() {
    // Drawing anew would close a list that is open.
    if (document.hidden || document.querySelector("select:focus")) return;
    const { revision } = run;
    run = await source.overview();
    if (run.revision !== revision || (shownTrial && !shownExtent.includes(" done "))) await show();
  }

  addEventListener("hashchange", () => telling(show));
  await telling(show);
  while (source.isLive && !run.hasEnded) {
    await new Promise((wake) => setTimeout(wake, POLL_MILLISECONDS));
    await telling(keepUp);
  }
}

start().catch((error) => telling(() => Promise.reject(error)));
