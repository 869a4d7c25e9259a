// Searches within a page: it hides the rows that name no op like the text in the box.

function showMatches(box) {
  const terms = box.value.toLowerCase().split(",").map((term) => term.trim()).filter(Boolean);
  const rows = [...document.querySelectorAll("[data-names]")];
  for (const row of rows) {
    const names = row.dataset.names.toLowerCase();
    row.hidden = terms.length > 0 && !terms.some((term) => names.includes(term));
  }
  for (const group of document.querySelectorAll("[data-group]")) {
    group.hidden = terms.length > 0 && !group.querySelector("[data-names]:not([hidden])");
  }
  const isEmpty = terms.length > 0 && rows.every((row) => row.hidden);
  const elsewhere = document.querySelector(".domains") ? " Try another domain." : "";
  document.getElementById("none-found").textContent = isEmpty ? `No op on this page has such a name.${elsewhere}` : "";
}

function withQuery(address, text) {
  const url = new URL(address, location.href);
  url.search = text ? new URLSearchParams({ query: text }) : "";
  return url;
}

export function findAsTheyType() {
  const box = document.getElementById("find");
  if (!box) return;
  box.value = new URLSearchParams(location.search).get("query") ?? "";
  showMatches(box);
  box.addEventListener("input", () => {
    showMatches(box);
    const url = new URL(location.href);
    if (box.value) url.searchParams.set("query", box.value);
    else url.searchParams.delete("query");
    history.replaceState(null, "", url);
  });
  const type = document.getElementById("type");
  if (!type) return;
  type.addEventListener("change", () => location.assign(withQuery(type.selectedOptions[0].dataset.href, box.value)));
  // After Back, a browser restores the choice that led away from the page.
  addEventListener("pageshow", () => {
    for (const option of type.options) option.selected = option.defaultSelected;
  });
}
