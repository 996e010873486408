// The HTTP API in an edge worker. core/api/endpoint decides every reply; this carries bytes, and keeps
// all the requests of an isolate within its memory. docs/embed/http-api.md has the arithmetic.
import { Engine, type HttpRequest, type Piece, type Refusal } from "./engine";
import { Failure } from "./failure";
import { Gate, type Ticket, within } from "./gate";
import { Buffers, Upload } from "./upload";

const MAX_BODY = 25 << 20;
const MEMORY_PAGES = (76 << 20) >> 16;
/** The rest of the memory is for the module's own data, the runtime, and passing work. */
const BUDGET = 52 << 20;
const PLACES = 32;

/** For each stage of a request: an upload, a wait in a queue, a reply. */
const STAGE_MILLISECONDS = 60_000;
/** Others wait while a long reply is fetched, so a client that stops reading is soon dropped. */
const STALL_MILLISECONDS = 5_000;
const LIFE_MILLISECONDS = 5 * STAGE_MILLISECONDS;

export interface Settings {
  /** Separated by commas. */
  ELFWRIGHT_CORS_ORIGINS?: string;
  ELFWRIGHT_TOKEN?: string;
}

/** Unlike the standard stream, workerd's own fails a write once the client has gone. */
declare const IdentityTransformStream: new () => TransformStream<Uint8Array, Uint8Array>;

interface Context {
  waitUntil(work: Promise<unknown>): void;
}

/** Give it a module that imports its memory. */
export class Edge {
  #module: WebAssembly.Module;
  #memory: WebAssembly.Memory | undefined;
  #engine: Engine | undefined;
  #places = new Gate(PLACES, LIFE_MILLISECONDS);
  #buffers = new Buffers(MAX_BODY, LIFE_MILLISECONDS);
  #turn = new Gate(1, STAGE_MILLISECONDS);

  constructor(module: WebAssembly.Module) {
    this.#module = module;
  }

  fetch(request: Request, settings: Settings, context: Context): Promise<Response> {
    // Without waitUntil, a client that hangs up would end this before it has given its tickets back.
    return new Promise((respond, fail) => context.waitUntil(this.#serve(request, settings, respond).catch(fail)));
  }

  async #serve(request: Request, settings: Settings, respond: (response: Response) => void) {
    const head = describe(request, settings);
    const screened = (change: Partial<HttpRequest>) => {
      const piece = this.#run((engine) => engine.screen({ ...head, ...change }));
      if (piece) respond(new Response(piece.body.length > 0 ? piece.body : null, init(piece)));
      return piece !== undefined;
    };
    const refuse = (refusal: Refusal) => void screened({ refusal });
    if (screened({})) return;

    using place = await this.#places.enter(1, 0);
    if (!place) return refuse("busy");
    using upload = new Upload(this.#buffers, STAGE_MILLISECONDS);
    const refusal = await upload.read(request.body, head.length || undefined);
    if (refusal) return refuse(refusal);
    if (upload.length > MAX_BODY) return void screened({ length: upload.length });

    using turn = await this.#turn.enter(1, STAGE_MILLISECONDS);
    if (!turn) return refuse("busy");
    let first: Piece;
    try {
      first = this.#run((engine) => engine.answer(head, upload.chunks));
    } catch (error) {
      return refuse(Failure.from(error).kind === "memory" ? "memory" : "internal");
    }
    if (!first.more) return respond(new Response(first.body, init(first)));
    const { readable, writable } = new IdentityTransformStream();
    respond(new Response(readable, init(first)));
    await stream(first, this.#ready(), turn, writable.getWriter());
  }

  /** A used instance may trap where a new one would not, for its memory is in pieces. So it gets a second try. */
  #run<Result>(action: (engine: Engine) => Result): Result {
    if (this.#engine && !this.#engine.broken) {
      try {
        return action(this.#engine);
      } catch (error) {
        if (!this.#engine.broken) throw error;
      }
    }
    return action(this.#ready());
  }

  /** Every instance lives in the one memory: a second would be past the limit until the first was collected. */
  #ready(): Engine {
    if (this.#engine && !this.#engine.broken) return this.#engine;
    if (this.#memory) new Uint8Array(this.#memory.buffer).fill(0);
    this.#memory ??= new WebAssembly.Memory({ initial: MEMORY_PAGES, maximum: MEMORY_PAGES });
    this.#engine = new Engine(this.#module, BUDGET, this.#memory);
    return this.#engine;
  }
}

function describe({ url, method, headers }: Request, settings: Settings): HttpRequest {
  const { pathname, search } = new URL(url);
  return {
    config: {
      origins: settings.ELFWRIGHT_CORS_ORIGINS?.split(",") ?? [],
      token: settings.ELFWRIGHT_TOKEN ?? "",
      maxBody: MAX_BODY,
    },
    method,
    path: pathname,
    query: search.slice(1),
    origin: headers.get("Origin") ?? "",
    authorization: headers.get("Authorization") ?? "",
    contentType: headers.get("Content-Type") ?? "",
    length: Math.min(Number(headers.get("Content-Length")) || 0, Number.MAX_SAFE_INTEGER),
  };
}

const init = ({ status, header }: Piece) => ({ status, headers: header });

/** Has each piece made only when the last has been taken. A reply that cannot be finished is broken off. */
async function stream(first: Piece, engine: Engine, turn: Ticket, writer: WritableStreamDefaultWriter<Uint8Array>) {
  try {
    for (let piece = first; ; piece = engine.resume()) {
      if (!(await within(STALL_MILLISECONDS, writer.write(piece.body))) || !turn.held) throw new Error("out of time");
      if (!piece.more) break;
    }
  } catch {
    // workerd ends even an aborted stream as though it were whole, so the body itself must say so.
    writer.write(new TextEncoder().encode("\nerror: the reply was broken off\n")).catch(() => {});
  }
  writer.close().catch(() => {});
}
