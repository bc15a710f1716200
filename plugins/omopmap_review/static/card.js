// A column's card or a table's step: ticking, searching and rejecting.
"use strict";

const PICKS = "[name=field], [name=feed], [name=wide], .option [name=by_domain]";
const boxOf = (row) => row.querySelector("input");
const optionFor = (box) => all("#options [name=field], #counterparts [name=field]").find((own) => own.value === box.value);
const ticked = () => all(PICKS, card).filter((box) => box.checked);
const isStep = !byId("counterparts");

// On a table's step, "by domain" stands for all the event tables, so none can be unticked.
function fixEventTables() {
  const fixed = card.elements.by_domain.checked;
  for (const box of all("[data-event]")) {
    if (fixed && !box.disabled) box.dataset.event = box.checked;
    if (fixed || box.disabled) box.checked = fixed || box.dataset.event === "true";
    box.disabled = fixed;
  }
}

function showTicks() {
  if (isStep) fixEventTables();
  else showCounterparts();
  const count = ticked().filter((box) => box.name !== "by_domain").length;
  const domain = card.elements.by_domain.checked ? ", by domain" : "";
  const some = count ? `Accept ${count}${domain}` : "Accept";
  const label = byId("nothing").checked ? "Accept: nothing" : some;
  byId("accept").firstChild.textContent = label;
  byId("hint").textContent = "";
}

function untickAll() {
  if (isStep) {
    card.elements.by_domain.checked = false;
    fixEventTables();
  }
  for (const box of ticked()) box.checked = false;
}

function tick(box) {
  box.checked = true;
  box.dispatchEvent(new Event("change", { bubbles: true }));
}

function setUpTicking() {
  for (let n = 1; n <= 9; n++) {
    const row = () => byId("options").children[n - 1];
    commands[n] = () => {
      focusRow(row());
      if (row()) boxOf(row()).click();
    };
    commands[`shift+${n}`] = () => {
      if (!row()) return;
      untickAll();
      tick(boxOf(row()));
      byId("accept").click();
    };
  }
  card.addEventListener("change", ({ target }) => {
    if (target.type !== "checkbox" || target.closest("#found")) return;
    if (target.id === "nothing" && target.checked) untickAll();
    else if (ticked().length) byId("nothing").checked = false;
    if (target.name === "field") rowChanged(target.closest("li"));
    if (target.name === "by_domain" && !isStep) domainChanged();
    showTicks();
  });
  card.addEventListener("submit", (event) => {
    if (event.submitter.id !== "accept" || ticked().length || byId("nothing").checked) return;
    event.preventDefault();
    byId("hint").textContent = "Nothing is ticked. Tick an answer by its number, or press N for none.";
  });
  addEventListener("pageshow", showTicks);
}

function closeSearch() {
  byId("search").value = "";
  byId("found").replaceChildren();
  byId("found").hidden = true;
}

function setUpSearch() {
  const [search, found] = [byId("search"), byId("found")];
  let searching;
  let counterparts = [];
  const look = async () => {
    const text = search.value.trim();
    const query = new URLSearchParams({ text, ticket: card.elements.ticket.value });
    const fresh = text ? await load(`columns/${card.dataset.column}/search?${query}`) : null;
    if (text !== search.value.trim()) return;
    found.replaceChildren(...(fresh ? all("#found > li", fresh) : []));
    counterparts = fresh ? all("#counterparts > li", fresh) : [];
    found.hidden = !found.children.length;
  };
  const take = (row) => {
    const own = optionFor(boxOf(row))?.closest("li") ?? row;
    if (own.parentElement.id !== "options") byId("options").append(own);
    own.hidden = false;
    const missing = (each) => each.dataset.part === row.dataset.part && !optionFor(boxOf(each));
    byId("counterparts").append(...counterparts.filter(missing));
    closeSearch();
    boxOf(own).focus();
    tick(boxOf(own));
  };
  card.addEventListener("submit", closeSearch);
  search.addEventListener("input", () => (searching = look()));
  search.addEventListener("keydown", async (event) => {
    if (event.key === "Escape") closeSearch();
    if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    await searching;
    const first = found.querySelector("[data-row]");
    if (first) (event.key === "Enter" ? take : focusRow)(first);
  });
  found.addEventListener("change", ({ target }) => take(target.closest("[data-row]")));
  found.addEventListener("keydown", (event) => {
    if (event.key === "Escape") closeSearch();
    if (event.key !== "Enter") return;
    event.preventDefault();
    take(event.target.closest("[data-row]"));
  });
}

// The card stays, with its note and ticks; only its candidates are ranked again.
async function reject(button) {
  if (sending()) return;
  document.body.classList.add("sending");
  closeSearch();
  const body = new URLSearchParams([...new FormData(card), ["rejected", button.value]]);
  const fresh = await load("reject", { method: "POST", body });
  document.body.classList.remove("sending");
  if (fresh === null) return;
  // Where others have spoken meanwhile, the new ticket would vouch for what this page never showed.
  const news = (page) => all("#card header :is(.said, [name=column])", page).map((each) => each.outerHTML).join();
  if (news(fresh) !== news(document) || !fresh.getElementById("counterparts")) return location.reload();
  const kept = pairRows().filter((row) => !row.contains(button)).map((row) => [row, row.parentElement.id]);
  const inUse = new Set(kept.filter(([row]) => isTicked(row)).flatMap(([row]) => [row, ...samePart(row)]));
  for (const id of ["options", "counterparts", "rejected", "last"]) byId(id).replaceWith(fresh.getElementById(id));
  leave();
  card.elements.ticket.value = fresh.getElementById("card").elements.ticket.value;
  for (const row of pairRows()) boxOf(row).checked = false;
  for (const [row, list] of kept.filter(([row]) => inUse.has(row) || row.querySelector(".own:not([hidden])"))) {
    const again = optionFor(boxOf(row))?.closest("li");
    if (again?.parentElement.id === list) again.replaceWith(row);
    else {
      again?.remove();
      byId(list).append(row);
    }
  }
  focusRow(byId("options").firstElementChild);
  showTicks();
}

if (byId("accept")) {
  setUpTicking();
  attend();
  if (!isStep) {
    setUpSearch();
    setUpPairs();
  }
  byId("options").firstElementChild?.classList.add("current");
  commands.x = () => currentRow()?.querySelector(".reject")?.click();
  card.addEventListener("click", ({ target }) => target.matches(".reject") && reject(target));
}
