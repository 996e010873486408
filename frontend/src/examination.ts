import { type Check, type CheckRequest, checkOnWorkers, Failure, type Progress } from "../../jsbridge/src";
import type { Session } from "./session";

/** A check that runs in a worker of its own, and can be cancelled and run again. */
export class Examination {
  session!: Session;
  isRunning = false;
  /** What has been found. */
  check: Check | undefined;
  failure: Failure | undefined;

  #helpers: Session[] = [];

  constructor(
    /** What it is doing, as in "Checking". */
    readonly label: string,
    private readonly fork: (budget?: number) => Session,
    private readonly examine: (session: Session, examination: Examination) => Promise<Check>,
  ) {
    this.run();
  }

  run = async () => {
    this.session?.close();
    this.session = this.fork();
    this.isRunning = true;
    this.check = this.failure = undefined;
    try {
      await this.session.open();
      this.check = await this.examine(this.session, this);
    } catch (error) {
      this.failure = Failure.from(error);
    }
    this.isRunning = false;
    this.session.changed();
  };

  cancel = () => {
    for (const helper of this.#helpers) helper.close();
    this.session.cancel();
  };

  get progress(): Progress | undefined {
    return [...this.#helpers, this.session].find(({ progress }) => progress)?.progress;
  }

  /** Runs a check on as many workers as it gains from, and shows its findings as they arrive. */
  share(request: CheckRequest): Promise<Check> {
    this.#helpers = [];
    const start = async (budget: number) => {
      const helper = this.fork(budget);
      this.#helpers.push(helper);
      await helper.open();
      return helper;
    };
    const onFound = (check: Check) => {
      this.check = check;
      this.session.changed();
    };
    return checkOnWorkers(request, { planner: this.session, start, workers: navigator.hardwareConcurrency, onFound });
  }
}

const SEVERITIES = ["error", "warning", "note"];

/** Makes one verdict of checks that ran different families of rules. */
export function combine(checks: Check[]): Check | undefined {
  const [first] = checks;
  if (!first || checks.length === 1) return first;
  const sum = (count: "errors" | "warnings" | "notes") => checks.reduce((total, check) => total + check[count], 0);
  const findings = checks.flatMap((check) => check.findings ?? []);
  const coverage = checks.flatMap((check) => check.families ?? []);
  return {
    ...first,
    failed: checks.some(({ failed }) => failed),
    errors: sum("errors"),
    warnings: sum("warnings"),
    notes: sum("notes"),
    findings: findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity)),
    families: [...Map.groupBy(coverage, ({ family }) => family).values()].map((parts) =>
      parts.reduce((all, part) => ({
        family: all.family,
        examined: [...(all.examined ?? []), ...(part.examined ?? [])],
        skipped: [...(all.skipped ?? []), ...(part.skipped ?? [])],
      })),
    ),
  };
}

/** Marks the places of a member's findings, as the core does when it checks a whole archive. */
export function inMember(check: Check, member: string): Check {
  const findings = check.findings?.map((finding) => ({
    ...finding,
    message: `${member}: ${finding.message}`,
    places: (finding.places ?? []).map((place) => ({
      ...place,
      where: `${member}: ${place.where}`,
      link: { ...place.link, member },
    })),
  }));
  return { ...check, findings: findings ?? null };
}
