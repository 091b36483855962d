// Every page works without this. It keeps them live, and puts times in the reader's zone.

const feed = document.querySelector("[data-feed]");
const headers = { "X-Fragments": "1" };
const POLL_MS = 5000;

function localise(within) {
  for (const time of within.querySelectorAll("time")) {
    const at = new Date(time.dateTime), now = new Date();
    const year = at.getFullYear() === now.getFullYear() || Math.abs(at - now) < 1e10 ? undefined : "numeric";
    const day = at.toDateString() === now.toDateString() ? {} : { year, month: "short", day: "numeric" };
    time.title = time.textContent;
    time.textContent = at.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit" });
  }
}

// The server's fragments: each replaces the element with its id, or else joins the feed.
function show(html, { adds = true, replaces = true } = {}) {
  const page = document.documentElement;
  const following = feed?.dataset.stream && page.scrollHeight - page.scrollTop - innerHeight < 120;
  const template = document.createElement("template");
  template.innerHTML = html;
  localise(template.content);
  for (const element of [...template.content.children]) {
    const old = element.id && document.getElementById(element.id);
    if (old && replaces) replace(old, element);
    if (!old && adds) feed.append(element);
  }
  if (following) scrollTo(0, page.scrollHeight);
}

function replace(old, element) {
  if (old.isEqualNode(element)) return;
  const focused = old.contains(document.activeElement);
  old.replaceWith(element);
  if (focused) element.focus({ preventScroll: true });
}

function complain(text) {
  const notice = document.getElementById("notice");
  notice.className = "bad";
  notice.textContent = text;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!("stay" in form.dataset)) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const body = new URLSearchParams(new FormData(form, event.submitter));
  try {
    const response = await fetch(form.action, { method: "POST", headers, body });
    if (response.status === 204) return location.assign(response.headers.get("Location"));
    const text = form.elements.text;
    if (response.ok && text && "enter" in text.dataset) text.value = text.value.replace(body.get("text"), "");
    show(await response.text(), { adds: false });
    if (feed?.dataset.poll) poll();
  } catch {
    complain("The server could not be reached. Check whether that went through before you send it again.");
  } finally {
    form.ariaBusy = null;
  }
});

document.addEventListener("keydown", (event) => {
  const opened = event.key === "Escape" && event.target.closest("details[open]");
  if (opened) {
    opened.open = false;
    opened.querySelector("summary").focus();
  }
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.target.matches("[data-enter]")) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});

document.addEventListener("toggle", ({ target }) => {
  if (target.open) target.querySelector("textarea, input:not([type=hidden])")?.focus();
}, true);

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-dismiss]")) event.target.parentElement.replaceChildren();
});

// A browser opens only six connections to one server, so a hidden tab gives up its own.
let source;
function listen() {
  source?.close();
  if (document.hidden) return;
  source = new EventSource(`${feed.dataset.stream}?after=${feed.dataset.index}`);
  source.onmessage = (event) => {
    feed.dataset.index = event.lastEventId || feed.dataset.index;
    show(event.data);
  };
  source.onerror = () => {
    if (source.readyState === EventSource.CLOSED) complain("This page is no longer live. Reload it.");
  };
}

// New cards join at the end, so that no button moves under a pointer.
let timer;
async function poll() {
  const response = document.hidden ? null : await fetch(feed.dataset.poll, { headers }).catch(() => null);
  if (response) show(await response.text(), { replaces: !response.ok });
  clearTimeout(timer);
  if (response?.status !== 401) timer = setTimeout(poll, POLL_MS);
}

localise(document);
if (feed?.dataset.poll) timer = setTimeout(poll, POLL_MS);
if (feed?.dataset.stream) {
  if (!location.search) scrollTo(0, document.documentElement.scrollHeight);
  document.addEventListener("visibilitychange", listen);
  listen();
}
