export interface Attachment {
  url: string;
  name: string;
  /** The contents, if they are in the page itself. */
  text?: string;
  /** The page's other attachments, which may be the files that a crash report needs. */
  others?(): Attachment[];
}

/** The name at the end of a URL's path. */
export function fileName({ pathname }: { pathname: string }): string {
  const name = pathname.slice(pathname.lastIndexOf("/") + 1);
  try {
    return decodeURIComponent(name);
  } catch {
    return name; // a stray "%"
  }
}

async function download(what: string, url: string, signal: AbortSignal) {
  const fail = (why: string): never => {
    throw new Error(`${what} could not be downloaded: ${why}.`);
  };
  const response = await fetch(url, { signal }).catch(() =>
    fail("its server cannot be reached, or does not let this page read it (CORS)"),
  );
  if (!response.ok) fail(`the server answered ${response.status}`);
  if (response.redirected && response.headers.get("Content-Type")?.startsWith("text/html")) {
    fail("the server sent a web page instead, so you may need to sign in");
  }
  return response.blob().catch(() => fail("the transfer was interrupted"));
}

/** Cookies go only to the page's own origin, which is where a tracker keeps a private issue's files. */
export async function downloadAttachment({ url, name, text }: Attachment, signal: AbortSignal): Promise<File> {
  return new File([text ?? (await download("The file", url, signal))], name);
}

export function downloadModule(url: string, signal: AbortSignal): Promise<Blob> {
  return download("Elfwright", url, signal);
}
