// Keeping a card's rows in step. All of it happens in sight: the server saves what the form holds.
"use strict";

const byDomain = () => card.elements.by_domain.checked;
const pairRows = () => all("#options > [data-cdm-table], #counterparts > [data-cdm-table]");
const isTicked = (row) => boxOf(row).checked;
const groupOf = (row) => row.querySelector("[name^='group.']");
// The same field of each event table, such as their dates.
const samePart = (row) => pairRows().filter((each) => row.dataset.part && each.dataset.part === row.dataset.part);
const isCounterpart = (row) => row.parentElement.id === "counterparts" || "brought" in row.dataset;

// Whether two rows fill one output row, and so usually share a group.
const together = (a, b) =>
  a.dataset.cdmTable === b.dataset.cdmTable || (byDomain() && a.dataset.part && b.dataset.part);

function joinGroup(row) {
  const beside = pairRows().find((each) => each !== row && isTicked(each) && together(row, each));
  if (beside && !groupOf(row).dataset.edited && !boxOf(row).defaultChecked) groupOf(row).value = groupOf(beside).value;
}

function bringCounterparts(row) {
  for (const other of samePart(row).filter((each) => !isTicked(each))) {
    boxOf(other).checked = true;
    other.dataset.brought = "";
    if (!groupOf(other).dataset.edited) groupOf(other).value = groupOf(row).value;
  }
}

function rowChanged(row) {
  const others = samePart(row).filter((each) => each !== row && isTicked(each));
  if (isTicked(row)) {
    delete row.dataset.brought;
    joinGroup(row);
    if (byDomain() && !others.length) bringCounterparts(row);
  } else if (!isCounterpart(row) && others.every(isCounterpart)) {
    for (const other of others) boxOf(other).checked = false;
  }
}

function domainChanged() {
  for (const row of pairRows().filter(isTicked)) {
    if (byDomain()) bringCounterparts(row);
    else if (isCounterpart(row)) boxOf(row).checked = false;
  }
}

function showCounterparts() {
  for (const row of all("#counterparts > li")) {
    row.hidden = !isTicked(row) && !(byDomain() && samePart(row).some(isTicked));
  }
}

// A change to one row's kind, group or SQL is made in the ticked rows that had the same, unless they were edited.
function follow(box, before) {
  const [row, detail] = [box.closest("[data-cdm-table]"), box.name.split(".")[0]];
  const linked = detail === "group" ? pairRows().filter((each) => together(row, each)) : byDomain() ? samePart(row) : [];
  box.dataset.edited = "true";
  for (const other of linked.filter(isTicked)) {
    const same = other.querySelector(`[name^='${detail}.']`);
    if (!same || same.dataset.edited || same.value !== before) continue;
    same.value = box.value;
    same.closest(".own")?.removeAttribute("hidden");
  }
}

function setUpPairs() {
  let before = "";
  card.addEventListener("focusin", ({ target }) => (before = target.value));
  card.addEventListener("input", ({ target }) => {
    if (!target.matches(".settings > *, .own > .sql")) return;
    follow(target, before);
    before = target.value;
  });
  card.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-adds-note]")) return;
    for (const line of all(".own", target.closest("li"))) line.hidden = false;
    target.closest("li").querySelector(".own textarea").focus();
  });
}
