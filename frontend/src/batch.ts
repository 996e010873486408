import { Client } from "../../jsbridge/src";
import { Subject } from "./subject";

/** The roles that can be shown, the likeliest to be meant first. */
const SHOWN_FIRST = ["rewritten", "program", "archive", "companion", "unknown", "profile"];

/** Files that came together, each with what it is for. */
export class Batch {
  private constructor(
    readonly files: File[],
    private readonly roles: string[],
  ) {}

  /** One file, which will say what it is when it is opened. */
  static of(file: File): Batch {
    return new Batch([file], ["unknown"]);
  }

  static async sort(module: WebAssembly.Module, given: File[]): Promise<Batch> {
    const isFirst = (file: File) => given.find(({ name }) => name === file.name) === file;
    const files = given.map((file, i) => (isFirst(file) ? file : new File([file], `${file.name} (${i + 1})`)));
    const client = new Client(module);
    try {
      const inputs = await Promise.all(files.map((file) => client.add(file)));
      return new Batch(files, (await client.call("roles", undefined, { inputs })).roles ?? []);
    } finally {
      client.close();
    }
  }

  withRole(...roles: string[]): File[] {
    return roles.flatMap((role) => this.files.filter((_, i) => this.roles[i] === role));
  }

  /** The file of a name, or else the one that is likeliest to be meant. */
  choose(name?: string): File | undefined {
    return this.files.find((file) => file.name === name) ?? this.withRole(...SHOWN_FIRST)[0];
  }

  /** Makes a subject of one file, with the others in their roles. */
  subjectOf(module: WebAssembly.Module, file: File, member?: string): Subject {
    const others = (...roles: string[]) => this.withRole(...roles).filter((other) => other !== file);
    const companions = others("companion", "program", "archive", "rewritten", "unknown");
    const subject = new Subject(module, { file, companions, member });
    const [rewritten] = this.withRole("rewritten").includes(file) ? [] : others("rewritten");
    const [original] = this.withRole("rewritten", "program").includes(file) ? others("program") : [];
    subject.attach({
      profiles: others("profile"),
      counterpart: rewritten
        ? { file: rewritten, role: "rewritten" }
        : original && { file: original, role: "original" },
    });
    return subject;
  }
}
