import type { Origin } from "./place";
import { ROLES } from "./roles";

/** A file that the user has given. */
export interface Given {
  /** The same for the same bytes, and different for any others. */
  id: string;
  /** Its name is a label, which has a number added if another file had that name first. */
  file: File;
  /** The name that it came with. */
  name: string;
  /** A key of `ROLES`. */
  role: string;
  /** Why it has no role. */
  problem?: string;
  /** The id of the file that came with it, and that it seems to have been rewritten from. */
  original?: string;
}

/** Files that belong together: those of one drop, sample or link, and any that joined them. */
export class Batch {
  constructor(
    /** The sample or the URLs that it came from, if it was not dropped. */
    readonly source: Pick<Origin, "sample" | "urls">,
    public files: Given[],
  ) {}

  withRole(...roles: string[]): Given[] {
    return roles.flatMap((role) => this.files.filter((given) => given.role === role));
  }

  /** The file that is likeliest to be meant. */
  get first(): Given | undefined {
    return this.withRole(...Object.keys(ROLES))[0];
  }

  companionsOf({ id }: Given): File[] {
    return this.files.filter((other) => other.id !== id && ROLES[other.role]?.isCompanion).map(({ file }) => file);
  }

  originOf({ file, id }: Given): Origin {
    return { ...this.source, file: file.name, id };
  }

  add(files: Given[]) {
    this.files = [...this.files, ...files.filter(({ id }) => !this.files.some((old) => old.id === id))];
  }

  remove(given: Given) {
    this.files = this.files.filter((other) => other !== given);
  }
}
