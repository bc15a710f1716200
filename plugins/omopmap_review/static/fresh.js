// For pages that are only good while current: Back and Forward load them again, not from a cache.
"use strict";

addEventListener("pageshow", ({ persisted }) => {
  if (persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward") location.reload();
});
