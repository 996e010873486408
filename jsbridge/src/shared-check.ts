// Shares a long check among workers, in the steps that core/view/check_parts.go describes.
import type { Check, CheckRequest, Part } from "./api.generated";
import { BUDGET, type Method, type Params, type Reply } from "./client";
import { Failure } from "./failure";

/** A worker that has the file open. */
export interface Caller {
  call<M extends Method>(method: M, params: Params<M>): Promise<Reply<M>>;
  close(): void;
}

export interface Sharing {
  /** Plans the check and words its verdict. It runs any check that is not shared. */
  planner: Caller;
  /** Opens the file in a new worker, which may keep so many bytes. */
  start(budget: number): Promise<Caller>;
  /** The most workers to run at once. */
  workers: number;
  /** Is given all that has been found, whenever there is more. */
  onFound?: (check: Check) => void;
}

/** The verdict is the same on any number of workers. Between them, those that it starts keep no more than one worker may. */
export async function checkOnWorkers(request: CheckRequest, sharing: Sharing): Promise<Check> {
  const shared = await checkInParts(request, sharing).catch((error) => {
    // One worker has all the memory, and words any fault of the file as the command does.
    if (Failure.from(error).kind === "cancelled") throw error;
  });
  return shared ?? sharing.planner.call("check", request);
}

async function checkInParts(request: CheckRequest, { planner, start, workers, onFound }: Sharing) {
  const { instances } = await planner.call("checkPlan", { only: request.only, instances: workers, memory: BUDGET });
  if (!instances?.length) return undefined;
  const parts: Part[] = [];
  const join = () => planner.call("joinCheck", { ...request, parts: parts.filter(({ isWhole }) => isWhole) });
  const run = async (worker: Caller, params: Params<"checkTask">) => {
    const part = await worker.call("checkTask", params);
    parts.push(part);
    if (part.hasFindings && onFound) join().then(onFound, () => {}); // the last join reports any failure
    return part;
  };
  const starting = instances.map(() => start(Math.floor(BUDGET / instances.length)));
  try {
    const waiting = await Promise.all(
      (await Promise.all(starting)).map(async (worker, i) => {
        const tasks = [];
        for (const task of instances[i]?.tasks ?? []) {
          if (!(await run(worker, { task })).isWhole && task.from === 0) tasks.push(task);
        }
        if (tasks.length === 0) worker.close();
        return { worker, tasks };
      }),
    );
    const pieces = parts.filter(({ isWhole }) => !isWhole);
    await Promise.all(
      waiting.flatMap(({ worker, tasks }) => tasks.map((task) => run(worker, { task, parts: pieces }))),
    );
  } finally {
    for (const started of await Promise.allSettled(starting)) if (started.status === "fulfilled") started.value.close();
  }
  return join();
}
