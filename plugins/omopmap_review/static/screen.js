// A table's screen. The server makes every change and draws the rows again, so that the page
// always posts exactly what it shows.
"use strict";

const REDRAWN = ["rows", "feeds", "outcome", "counts"];
const columnOf = (row) => Number(row.dataset.column);
const answerOf = (row) => row.querySelector(".shown").textContent;
let reached = 0; // The lowest row that the steward has been on. No guess above it changes.
let pending = 0;
let corrections = Promise.resolve();

function highlight(row) {
  row?.focus({ preventScroll: true });
  row?.classList.add("current");
  row?.scrollIntoView({ block: "nearest" });
}

// Kept in this tab until they are saved, for a reload, a refusal or a new login.
function keepCorrections() {
  const touched = all(".screen-row:not(.guess) [name=row]").map((input) => input.value);
  if (touched.length) sessionStorage.setItem(storageKey(card), JSON.stringify(touched));
  else sessionStorage.removeItem(storageKey(card));
}

// Returns whether the server answered.
async function redraw(body) {
  const reply = await ask(`${card.action}/correct`, { method: "POST", body });
  if (!reply) return false;
  const fresh = parse(await reply.text());
  if (!fresh.getElementById("accept")) return location.reload();
  const before = new Map(rows().map((row) => [row.id, answerOf(row)]));
  const [current, focused] = [currentRow(), document.activeElement];
  const [marked, fieldsShown] = [all(".changed").map((row) => row.id), current?.querySelector(".singles:not([hidden])")];
  for (const id of REDRAWN) byId(id).replaceWith(fresh.getElementById(id));
  card.elements.ticket.value = fresh.getElementById("card").elements.ticket.value;
  const changed = all(".guess").filter((row) => before.get(row.id) !== answerOf(row));
  for (const row of all(".guess")) row.classList.toggle("changed", changed.includes(row) || marked.includes(row.id));
  const gone = [...before.keys()].filter((id) => !byId(id)).length;
  byId("news").textContent = [
    changed.length && `${changed.length} other ${changed.length > 1 ? "guesses" : "guess"} changed.`,
    gone && `${gone} answered by someone else meanwhile.`,
  ].filter(Boolean).join(" ");
  const row = byId(current?.id) ?? rows()[0];
  row.classList.add("current");
  row.querySelector(".singles").hidden = !fieldsShown;
  if (!byId("finder").open) {
    const field = focused.matches(".singles button") && row.querySelector(`.singles [value="${focused.value}"]`);
    const box = focused.matches(".also input") && byId(focused.id);
    (field || box || row).focus({ preventScroll: !box });
  }
  keepCorrections();
  return true;
}

// Corrections go one after another, so that none is lost to quick typing.
function inTurn(send) {
  pending++;
  corrections = corrections.then(send).finally(() => pending--);
}

function change(button, adds) {
  const row = button?.closest("[data-row]") ?? currentRow();
  if (!button || !row || sending()) return;
  const kind = button.dataset.change === "only" && (adds || byId("adding").checked) ? "meaning" : button.dataset.change;
  const made = { column: columnOf(row), change: kind, choice: Number(button.value) || 0 };
  inTurn(() => {
    byId("hint").textContent = "";
    return redraw(new URLSearchParams([...new FormData(card), ...Object.entries({ ...made, reached })]));
  });
}

function resume() {
  const kept = JSON.parse(sessionStorage.getItem(storageKey(card)));
  if (!kept) return keepCorrections();
  const others = [...new FormData(card)].filter(([name]) => name !== "row");
  inTurn(async () => {
    const back = await redraw(new URLSearchParams([...others, ...kept.map((row) => ["row", row])]));
    byId("resumed").hidden = !(back && document.querySelector(".screen-row:not(.guess)"));
  });
  byId("resumed").querySelector("button").addEventListener("click", () => {
    sessionStorage.removeItem(storageKey(card));
    location.reload();
  });
}

function setUpFinder() {
  const [finder, search] = [byId("finder"), byId("search")];
  let searching;
  const look = async () => {
    const text = search.value;
    const reply = await ask(`${card.action}/search?${new URLSearchParams({ text, column: columnOf(currentRow()) })}`);
    if (!reply) return finder.close();
    const found = parse(await reply.text()).getElementById("found");
    if (text === search.value) byId("found").replaceWith(found);
  };
  const take = (button, adds) => {
    if (!button) return;
    finder.close();
    change(button, adds);
  };
  byId("find").addEventListener("click", () => {
    finder.querySelector("h2 code").textContent = currentRow().querySelector(".name").textContent;
    search.value = "";
    byId("found").replaceChildren();
    finder.showModal();
    searching = look();
  });
  search.addEventListener("input", () => (searching = look()));
  finder.addEventListener("click", ({ target, shiftKey }) => take(target.closest("[data-change]"), shiftKey));
  finder.addEventListener("close", () => highlight(currentRow()));
  finder.addEventListener("keydown", async (event) => {
    event.stopPropagation(); // The page's shortcuts are off while this is open.
    if (event.key === "Escape") return finder.close();
    if (event.isComposing || !["Enter", "ArrowDown", "ArrowUp"].includes(event.key) || event.target.form) return;
    event.preventDefault();
    await searching;
    const choices = [search, ...all("#found button")];
    const at = choices.indexOf(document.activeElement);
    if (event.key === "Enter") take(choices[Math.max(at, 1)], event.shiftKey);
    else choices[at + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  });
}

function setUpKeys() {
  const step = (by) => highlight(rows()[rows().indexOf(currentRow()) + by]);
  Object.assign(commands, { j: () => step(1), k: () => step(-1) });
  for (let n = 1; n <= 9; n++) {
    const meaning = () => all(".current [data-change=only]")[n - 1];
    commands[n] = () => change(meaning(), false);
    commands[`shift+${n}`] = () => change(meaning(), true);
  }
  // Space presses a button or a box that has the focus, as everywhere.
  card.addEventListener("keydown", (event) => {
    if (event.key === " " && event.target.matches("button, input")) event.stopPropagation();
  });
  byId("next-doubtful").addEventListener("click", () => {
    const doubtful = all(".doubtful");
    highlight(doubtful.find((row) => columnOf(row) > columnOf(currentRow())) ?? doubtful[0]);
  });
  byId("show-fields").addEventListener("click", () => {
    const singles = currentRow().querySelector(".singles");
    singles.hidden = !singles.hidden;
    ((!singles.hidden && singles.querySelector("button")) || currentRow()).focus();
  });
}

if (byId("accept")) {
  attend();
  setUpKeys();
  setUpFinder();
  card.addEventListener("click", (event) => {
    // A namesake's box is ticked by the redraw alone, so it never shows a tick that is not posted.
    if (event.target.matches(".also input")) event.preventDefault();
    change(event.target.closest("[data-change]"), event.shiftKey);
  });
  card.addEventListener("focusin", ({ target }) => {
    const row = target.closest("[data-row]");
    if (row) reached = Math.max(reached, columnOf(row));
  });
  card.addEventListener("submit", (event) => {
    if (!pending) return;
    event.preventDefault();
    byId("hint").textContent = "The guesses were still changing. Look them over, and press Enter again.";
  });
  rows()[0].classList.add("current");
  resume();
}
