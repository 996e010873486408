import { readFileSync } from "node:fs";
import { hosts, MAX_BODY } from "../edge/test/hosts.js";
import { send } from "../edge/test/send.js";

/** V8 optimises a function only after it has run for a while. */
const WARM_UP = { requests: 30, milliseconds: 2000 };
/** For an upload past the edge's limit, `serve` gets all that a module can address. */
const ROOMY = ["--max-upload=1024", "--memory=4096", "--timeout=5m"];

/** Times uploads to a warm host on loopback. Each job has a host of its own, whose peak resident size is the job's memory. */
export class HttpHosts {
  #job;
  #host;

  async time(job, path) {
    const body = readFileSync(path);
    const request = async () => {
      const { status, text } = await send(`${this.#host.url}/v1/${route(job)}`, body);
      if (status !== 200) throw new Error(`${status}: ${text}`);
    };
    if (this.#job !== job) {
      await this.close();
      [this.#job, this.#host] = [job, await hosts[job.host]({}, body.length > MAX_BODY ? ROOMY : [])];
      await request();
      const end = performance.now() + WARM_UP.milliseconds;
      for (let i = 0; i < WARM_UP.requests && performance.now() < end && body.length <= MAX_BODY; i++) await request();
    }
    const start = performance.now();
    await request();
    return { seconds: (performance.now() - start) / 1000, megabytes: this.#host.megabytes("VmHWM") };
  }

  async close() {
    await this.#host?.stop();
  }
}

function route({ request: [method, { addresses = [], ...params }], format = "json" }) {
  return `${method}?${new URLSearchParams([...Object.entries({ ...params, format }), ...addresses.map((a) => ["address", a])])}`;
}
