// A card of codes. The highlighted code shows all its choices; the others show what is selected.
"use strict";

const tickOf = (row) => row.querySelector("[name=code]");
const picksOf = (row) => all(":is(.numbered, .others) [name=pick]", row);
const isChosen = (row) => picksOf(row).some((box) => box.checked);

function expand(row) {
  if (!row || row.classList.contains("expanded")) return;
  for (const other of all(".expanded")) {
    closeSearch(other);
    other.classList.remove("expanded");
  }
  row.classList.add("expanded");
  row.scrollIntoView({ block: "nearest" });
}

function showCounts() {
  const ticked = rows().filter((row) => tickOf(row).checked);
  const shown = rows().filter((row) => tickOf(row).checked || (row.querySelector("[name=open]") && isChosen(row)));
  byId("accept").firstChild.textContent = ticked.length ? `Accept ${ticked.length}` : "Accept";
  if (byId("approve")) byId("approve").firstChild.textContent = `Approve all ${shown.length} as shown`;
  if (byId("reopen")) {
    const theirs = ticked.some((row) => "theirs" in row.dataset);
    byId("reopen").disabled = theirs;
    byId("reopen").textContent = theirs ? "Reopen: only your own" : "Reopen";
  }
  byId("hint").textContent = "";
}

// The first choice replaces a guess, or confirms it. Later ones add a concept or take one away.
function chosen(box, alone = false) {
  const row = box.closest("[data-row]");
  const first = "guess" in row.dataset;
  if (first || alone) box.checked = true;
  const only = first || alone || box.dataset.alone || !("several" in card.dataset);
  for (const other of picksOf(row).filter((each) => each !== box && box.checked)) {
    if (only || other.dataset.alone) other.checked = false;
  }
  delete row.dataset.guess;
  tickOf(row).checked = isChosen(row);
  card.dispatchEvent(new Event("input"));
}

function takeAndMoveOn(box) {
  if (!box) return;
  chosen(box, true);
  move(1);
}

function closeSearch(row) {
  const [search, found] = [row.querySelector("[type=search]"), row.querySelector(".found")];
  if (search) search.value = "";
  found.replaceChildren();
  found.hidden = true;
}

async function look(search) {
  const [row, text] = [search.closest("[data-row]"), search.value.trim()];
  await new Promise((resolve) => setTimeout(resolve, 120)); // Wait for a pause in the typing.
  if (text !== search.value.trim()) return;
  const fresh = text ? await load(`codes/${row.dataset.position}/search?${new URLSearchParams({ text })}`) : null;
  if (text !== search.value.trim()) return;
  const found = row.querySelector(".found");
  found.replaceChildren(...(fresh ? all("#found > li", fresh) : []));
  found.hidden = !found.children.length;
  found.scrollIntoView({ block: "nearest" });
}

function takeFound(box) {
  const row = box.closest("[data-row]");
  const own = picksOf(row).find((each) => each.value === box.value) ?? box;
  if (own === box) row.querySelector(".numbered").append(box.closest("li"));
  closeSearch(row);
  own.checked = true;
  chosen(own);
  tickOf(row).focus();
}

function setUpSearch() {
  let searching;
  card.addEventListener("input", ({ target }) => target.matches("[type=search]") && (searching = look(target)));
  card.addEventListener("keydown", async (event) => {
    const { target, key } = event;
    if (!target.matches("[type=search], .found *") || event.isComposing) return;
    const row = target.closest("[data-row]");
    if (key === "Escape") {
      closeSearch(row);
      tickOf(row).focus();
    }
    if (!["Enter", "ArrowDown", "ArrowUp"].includes(key)) return;
    event.preventDefault();
    await searching;
    const boxes = all(".found input", row);
    const at = boxes.indexOf(target);
    if (key !== "Enter") (boxes[key === "ArrowDown" ? Math.min(at + 1, boxes.length - 1) : at - 1] ?? row.querySelector("[type=search]")).focus();
    else if (boxes.length) takeFound(boxes[Math.max(at, 0)]);
  });
}

// A click expands a code only once it is over, so that nothing moves under the pointer.
card.addEventListener("click", ({ target }) => expand(target.closest("[data-row]")));
let pointing = false;
for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => (pointing = type === "pointerdown"), true);
card.addEventListener("focusin", ({ target }) => pointing || expand(target.closest("[data-row]")));

if (byId("accept")) {
  attend();
  setUpSearch();
  for (let n = 1; n <= 9; n++) {
    const box = () => all(".numbered [name=pick]", currentRow())[n - 1];
    commands[n] = () => box()?.click();
    commands[`shift+${n}`] = () => takeAndMoveOn(box());
  }
  for (const key of ["n", "x"]) commands[key] = () => takeAndMoveOn(currentRow().querySelector(`[data-alone=${key}]`));
  card.addEventListener("change", ({ target }) => {
    if (target.closest(".found")) takeFound(target);
    else if (target.name === "pick") chosen(target);
  });
  card.addEventListener("input", ({ target }) => {
    const row = target.closest("[data-row]");
    if (target.matches("textarea") && isChosen(row)) tickOf(row).checked = true;
    showCounts();
  });
  card.addEventListener("submit", () => rows().forEach(closeSearch));
  addEventListener("pageshow", showCounts);
  if (!byId("restored").hidden) for (const row of rows()) if (tickOf(row).checked) delete row.dataset.guess;
  tickOf(currentRow()).focus();
}
