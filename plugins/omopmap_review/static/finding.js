// Adding a line to a card: by searching for words, or by browsing a CDM table.
"use strict";

const sameLine = (line) => lines().find((each) => each.dataset.line === line.dataset.line);

function closeSearch() {
  byId("search").value = byId("browse").value = "";
  byId("found").replaceChildren();
  byId("found").hidden = true;
}

function take(found) {
  const wanted = all(".field[data-usual]", found).map((row) => boxOf(row).value);
  let line = sameLine(found);
  if (!line) byId("options").append((line = found));
  for (const row of fieldRows(found)) {
    if (!fieldRows(line).some((own) => boxOf(own).value === boxOf(row).value)) line.querySelector(".single").append(row);
  }
  closeSearch();
  tickLine(line, fieldRows(line).filter((row) => wanted.includes(boxOf(row).value)));
  boxOf(line).focus();
  byId("nothing").checked = false;
  card.dispatchEvent(new Event("change"));
}

function setUpFinding() {
  const [search, browse, found] = ["search", "browse", "found"].map(byId);
  let looking;
  const look = async (box) => {
    const asked = box.value.trim();
    (box === search ? browse : search).value = "";
    const query = new URLSearchParams({
      [box === search ? "text" : "table"]: asked,
      by_domain: card.elements.by_domain.checked,
      ticket: card.elements.ticket.value,
    });
    const fresh = asked ? await load(`columns/${card.dataset.column}/search?${query}`) : null;
    if (asked !== box.value.trim()) return;
    found.replaceChildren(...(fresh ? all("#found > li", fresh) : []));
    found.hidden = !found.children.length;
  };
  card.addEventListener("submit", closeSearch);
  for (const box of [search, browse]) {
    box.addEventListener("input", () => (looking = look(box)));
    box.addEventListener("keydown", async (event) => {
      if (event.key === "Escape") closeSearch();
      const down = box === search && event.key === "ArrowDown";
      if (event.isComposing || event.ctrlKey || event.metaKey || !(down || event.key === "Enter")) return;
      event.preventDefault();
      await looking;
      const first = found.querySelector(".line");
      if (first) (box === search && !down ? take : focusRow)(first);
    });
  }
  found.addEventListener("change", (event) => {
    event.stopPropagation();
    take(event.target.closest(".line"));
  });
  found.addEventListener("keydown", (event) => {
    if (event.key === "Escape") closeSearch();
    if (event.key !== "Enter") return;
    event.preventDefault();
    take(event.target.closest(".line"));
  });
}
