// The server draws everything. This asks it again each second, and changes only what differs, so that
// scrolling, selections, open lists and a hand on the slider are left alone.
const REFRESH_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 10000;

let address = location.href;
let timer, shown, asking, dragging;

function update(old, fresh) {
  if (old.isEqualNode(fresh) || (dragging && old.id === "slider")) return;
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id || old.nodeType !== Node.ELEMENT_NODE) {
    old.replaceWith(fresh);
    return;
  }
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (old.id === "slider") old.value = fresh.getAttribute("value");
  const olds = [...old.childNodes], news = [...fresh.childNodes];
  news.forEach((child, index) => (olds[index] ? update(olds[index], child) : old.append(child)));
  olds.slice(news.length).forEach((child) => child.remove());
}

function show(text, daemonIsAway) {
  shown = text;
  const page = new DOMParser().parseFromString(text, "text/html");
  const alerts = page.getElementById("alerts");
  if (!alerts) throw new Error("this is no page of the dashboard's");
  if (daemonIsAway) {
    warn(alerts);
  } else {
    update(document.body, page.body);
    document.title = page.title;
  }
}

// The page keeps its last state under the warning.
function warn(alerts) {
  update(document.getElementById("alerts"), alerts);
  document.body.classList.add("stale");
}

async function refresh() {
  if (asking || document.hidden) return;
  clearTimeout(timer);
  asking = true;
  const asked = address;
  if (asked !== location.href) history.replaceState(null, "", asked);
  try {
    const response = await fetch(asked, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
    const text = await response.text();
    // An answer about a time that the slider has left would put the slider back.
    if (text !== shown && (asked === address || dragging)) show(text, response.status === 503);
    if (response.redirected) address = response.url;
  } catch {
    shown = null;
    warn(document.getElementById("no-dashboard").content.firstElementChild.cloneNode(true));
  }
  asking = false;
  timer = setTimeout(refresh, asked === address ? REFRESH_MILLISECONDS : 0);
}

// Each stop of the slider is a kept snapshot, and the last is now.
document.addEventListener("input", ({ target }) => {
  if (target.id !== "slider") return;
  const images = JSON.parse(target.dataset.stops)[target.value];
  const wanted = new URL(address);
  if (images === undefined) wanted.searchParams.delete("at");
  else wanted.searchParams.set("at", images);
  address = wanted.href;
  refresh();
});
document.addEventListener("pointerdown", ({ target }) => (dragging = target.id === "slider"));
for (const name of ["pointerup", "pointercancel"]) {
  document.addEventListener(name, () => {
    dragging = false;
    shown = null;
  });
}
// A thumbnail that failed to come is asked for again, as the next refresh puts its address back.
document.addEventListener(
  "error",
  ({ target }) => {
    if (target.nodeName !== "IMG") return;
    target.removeAttribute("src");
    shown = null;
  },
  { capture: true },
);
document.addEventListener("visibilitychange", refresh);
timer = setTimeout(refresh, REFRESH_MILLISECONDS);
