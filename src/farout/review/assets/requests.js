// Talking to the server. Requests reach it one at a time and in order.

const POLL_MILLISECONDS = 700;
const PATIENCE_MILLISECONDS = 2000;
const GONE = "farout is not answering, so nothing more can be saved. Confirmed decisions are on disk.";
const WAITING = "Still waiting for farout, so that was ignored.";
const token = new URLSearchParams(location.search).get("token");

let view = { at: null, lines: [], scan: null };
let listedBy = ""; // The filter that the view is of.
let queue = Promise.resolve();
let failures = 0;
let unanswered = 0; // Requests after which another finding may be in view.
let answering = true;

async function send(path, body, signal) {
  const headers = { "X-Token": token, "Content-Type": "application/json" };
  const options = body ? { method: "POST", body: JSON.stringify({ scan: view.scan, name: currentLine(view)?.name, ...body }) } : {};
  const response = await fetch(path, { headers, signal, ...options }).catch(() => null);
  if (response?.ok) return response;
  throw Object.assign(new Error(response ? await response.text() : GONE), { status: response?.status });
}

const answerTo = async (path, body) => (await send(path, body)).json();

/** Runs work after all that came before. Work that was queued behind a failure is dropped. */
function inTurn(work) {
  const known = failures;
  queue = queue.then(async () => {
    if (failures !== known) return;
    try {
      await work();
    } catch (error) {
      failures += 1;
      tell("");
      complain(error.message);
    }
  });
  return queue;
}

function moving(work) {
  unanswered += 1;
  inTurn(work).then(() => (unanswered -= 1));
}

/** A decision is about what is on the screen, so none is taken while that is about to change. */
function screenIsSettled() {
  if (unanswered) complain(answering ? WAITING : GONE);
  return !unanswered;
}

function filter() {
  const listed = (name) => choices[name]?.[byId(name).selectedIndex - 1]?.[0] ?? null;
  const [state, grade] = ["state", "grade"].map((name) => byId(name).value || null);
  return { ...Object.fromEntries(LISTED.map((name) => [name, listed(name)])), state, grade, search: byId("search").value, event: openEvent?.at ?? null };
}

async function ask(path, body, wanted = filter()) {
  const before = view;
  view = await answerTo(path, { filter: wanted, ...body });
  complain("");
  if (view.said) tell(view.said);
  forgetNotes(view.noted ?? []);
  if (view.choices) {
    showChoices(view);
    if (currentLine(view)?.name !== currentLine(before)?.name) forgetValue(before);
  }
  listedBy = JSON.stringify(view.scan === before.scan ? wanted : filter());
  show(view);
  showEntry(true);
}

/** Picks up what other tabs and commands have decided. */
async function poll() {
  try {
    const response = await send("/revision", null, AbortSignal.timeout(PATIENCE_MILLISECONDS));
    const { revision } = await response.json();
    if (!answering && byId("trouble").textContent === GONE) complain("");
    answering = true;
    if (revision !== view.revision && !unanswered) {
      inTurn(() => revision !== view.revision && ask("/view", { at: view.at }));
    }
  } catch (error) {
    answering = false;
    complain(error.status ? error.message : GONE);
  }
  setTimeout(poll, POLL_MILLISECONDS);
}
