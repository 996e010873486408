// The service worker. The build puts FILES and VERSION before this text.

const PREFIX = `elfwright ${registration.scope} `;
const CACHE = PREFIX + VERSION;
const ours = new Set(FILES.map((name) => new URL(name, registration.scope).href));

addEventListener("install", (event) => {
  const request = (url) => new Request(url, { cache: url === registration.scope ? "no-cache" : "force-cache" });
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll([...ours].map(request))));
});

// A new version waits until no page of the old one is open, since that may yet ask for a sample.
addEventListener("activate", (event) => {
  const isOld = (name) => name.startsWith(PREFIX) && name !== CACHE;
  event.waitUntil(caches.keys().then((names) => Promise.all(names.filter(isOld).map((name) => caches.delete(name)))));
});

// The page comes from the network if it can, so that it is never stale. Any other name holds a hash of its contents.
addEventListener("fetch", (event) => {
  const { request } = event;
  const url = request.url.replace(/(index\.html)?([?#].*)?$/, "");
  if (request.method !== "GET" || !ours.has(url)) return;
  const cached = () => caches.match(url, { cacheName: CACHE, ignoreVary: true });
  event.respondWith(
    url === registration.scope ? fetch(request).catch(cached) : cached().then((copy) => copy ?? fetch(request)),
  );
});
