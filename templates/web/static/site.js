// Every page works without this. It adds live updates, search as you type, keys and the theme.
const $ = (selector) => document.querySelector(selector);
const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
$("#theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
};

const here = new URL(location);
here.searchParams.delete("said");
history.replaceState(history.state, "", here);

const live = $("#live");
let shown = live.innerHTML, pending, source;
const isTouched = (field) =>
  field.type === "checkbox" ? field.checked : field.options ? [...field.options].some((o, at) => at && o.selected !== o.defaultSelected) : field.value !== field.defaultValue;

async function refresh(asked) {
  if (!shown.trim() && !asked) return;
  pending?.abort();
  pending = new AbortController();
  try {
    const reply = await fetch(location.href, { signal: pending.signal });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const fresh = page.querySelector(reply.ok ? "#live" : "main");
    if (!fresh || fresh.innerHTML === shown) return;
    // Nothing may move under a pointer that is about to press a button, or away from a half-filled form.
    const isBusy = "still" in live.dataset || live.querySelector("button:hover") || [...live.querySelectorAll("input, select, textarea")].some(isTouched);
    $("#newer").hidden = asked || !isBusy;
    if (!$("#newer").hidden) return;
    const focused = live.contains(document.activeElement) && document.activeElement.getAttribute("href");
    shown = fresh.innerHTML;
    live.replaceChildren(...fresh.childNodes);
    if (focused) linkTo(focused)?.focus({ preventScroll: true });
  } catch {
    // A newer request replaced this one, or the server is away. The next event tries again.
  }
}
const linkTo = (href) => [...live.querySelectorAll("a")].find((a) => a.getAttribute("href") === href);
$("#newer").onclick = () => refresh(true);

// A browser keeps few connections to a host, so a page that is not seen gives its own up.
function listen() {
  source?.close();
  if (document.hidden) return;
  source = new EventSource("/events");
  source.onmessage = () => $("#live [role=alert].notice") || refresh(false);
  source.onopen = source.onerror = ({ type }) => {
    $("#away").hidden = type === "open";
    root.classList.toggle("away", type !== "open");
  };
}
document.addEventListener("visibilitychange", listen);
addEventListener("beforeunload", () => source && (source.onerror = null));
listen();

// A message goes beside the form that it is about, and a marked passage or an error into view.
const said = $("#said");
const about = [...document.querySelectorAll("[data-where]")].find((each) => each.dataset.where === said?.dataset.about);
about?.after(said);
if (history.state?.opened) {
  scrollTo(0, history.state.top);
  linkTo(history.state.opened)?.focus({ preventScroll: true });
} else {
  const wanted = $(".hit") ?? $(".notice.bad") ?? (about && said);
  for (let fold = wanted?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  addEventListener("load", () => wanted?.scrollIntoView({ block: "center" }));
}

live.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.hasAttribute("data-more")) {
    event.preventDefault();
    history.replaceState(null, "", link.href);
    refresh(true);
  } else if (link) history.replaceState({ top: scrollY, opened: link.getAttribute("href") }, "");
});

// The second half of a double click may land on the next page, where the same button means something else.
document.addEventListener("click", (event) => event.detail > 1 && event.target.closest("form button") && event.preventDefault(), true);

const search = $("#search");
let typing;
search?.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    const filled = [...new FormData(search)].filter(([, value]) => value);
    history.replaceState(null, "", `/search?${new URLSearchParams(filled)}`);
    refresh(true);
  }, 80);
});

live.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  const most = Number(target.dataset.most);
  const message = target.files[0]?.size > most ? `That file is over ${Math.round(most / 2 ** 20)} MB (limits.request). Import it with mdmem import.` : "";
  target.setCustomValidity(message);
  target.form.parentElement.querySelector(".notice")?.remove();
  if (message) target.form.after(Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: message }));
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.defaultPrevented) return;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") return target.blur();
  const writing = target.matches("textarea, select, input:not([type=checkbox])");
  if (writing && !(key === "ArrowDown" && target.type === "search")) return;
  const titles = [...document.querySelectorAll(".list a.title")];
  const arrows = writing || titles.includes(target) ? { ArrowDown: 1, ArrowUp: -1 } : {};
  const step = { j: 1, k: -1, ...arrows }[key];
  const box = key === "/" && $("input[type=search]");
  const link = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  if (step) (titles[titles.indexOf(target) + step] ?? (step < 0 ? $("input[type=search]") : null))?.focus();
  else if (key === "x") target.closest("li")?.querySelector("[type=checkbox]")?.click();
  else if (box) box.focus();
  else if (link) link.click();
  else return;
  event.preventDefault();
});
