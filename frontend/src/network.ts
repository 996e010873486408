// All that the page ever fetches.
import { Failure, type Progress } from "../../jsbridge/src";

export async function fetchOwn(url: string): Promise<ArrayBuffer> {
  const response = await fetch(url).catch(() => undefined);
  if (!response?.ok) throw new Failure("input", "part of this page could not be loaded: reload it");
  return response.arrayBuffer();
}

/** The build has compressed it. */
export async function fetchSample(url: string, name: string): Promise<File> {
  const expanded = new Blob([await fetchOwn(url)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new File([await new Response(expanded).arrayBuffer()], name);
}

/** Reads a URL as the user will be shown it, with any disguised host spelt out. */
export function parseUrl(text: string): URL {
  const url = URL.canParse(text, location.href) ? new URL(text, location.href) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new Failure("input", `${text} is not an http or https URL`);
  if (url.username || url.password)
    throw new Failure("input", `the URL at ${url.host} contains a user name or a password`);
  return url;
}

/** Fetches a file that the user has agreed to. No cookie goes to another origin. */
export async function fetchFile(url: URL, signal: AbortSignal, report: (progress: Progress) => void): Promise<File> {
  const name = url.pathname.replace(/.*\//, "") || url.host;
  try {
    const response = await fetch(url, { signal, referrerPolicy: "no-referrer" });
    if (!response.ok) throw new Failure("input", `${url} answered with status ${response.status}`);
    const total = Number(response.headers.get("Content-Length"));
    let done = 0;
    const counter = new TransformStream<Uint8Array>({
      transform(chunk, stream) {
        done += chunk.length;
        if (total >= done) report({ stage: name, done, total });
        stream.enqueue(chunk);
      },
    });
    return new File([await new Response(response.body?.pipeThrough(counter)).blob()], name);
  } catch (error) {
    if (signal.aborted) throw new Failure("cancelled", "cancelled");
    if (error instanceof Failure) throw error;
    const cause = "the server is down, or does not let other sites read its files";
    throw new Failure("input", `${url} could not be fetched: ${cause}. Download the file, and drop it here`);
  }
}
