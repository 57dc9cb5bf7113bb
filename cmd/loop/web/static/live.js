// Keeps a page up to date by fetching it again. Without this script a page is still whole.

const pause = 2000;
const main = document.querySelector("main");

// The cookie has the key now, so it need not show in the address bar.
const address = new URL(location);
address.searchParams.delete("key");
history.replaceState(null, "", address);

let shown = main.innerHTML;

// replace keeps the reader's place: what is open, how far it is scrolled, and the focus.
function replace(fresh) {
  const focusable = () => [...main.querySelectorAll("a, summary, [tabindex]")];
  const nameOf = (e) => `${e.closest("details")?.id} ${e.id} ${e.getAttribute("href")}`;
  const focused = main.contains(document.activeElement) && nameOf(document.activeElement);
  const places = [...main.querySelectorAll("[id]")].map(({ id, open, scrollTop, scrollLeft }) => [id, { open, scrollTop, scrollLeft }]);
  main.replaceChildren(...fresh.childNodes);
  for (const [id, place] of places) Object.assign(document.getElementById(id) ?? {}, place);
  focusable().find((e) => nameOf(e) === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(address, { signal: AbortSignal.timeout(30000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("main");
  if (fresh.innerHTML !== shown && getSelection().isCollapsed) {
    shown = fresh.innerHTML;
    document.title = page.title;
    replace(fresh);
  }
}

async function keepFresh() {
  if (!document.hidden) {
    document.getElementById("lost").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepFresh, pause);
}

if ("live" in main.dataset) setTimeout(keepFresh, pause);
