import { readFileSync } from "node:fs";
import { hosts } from "../edge/test/hosts.js";
import { send } from "../edge/test/send.js";

/** V8 optimises a function only after it has run for a while. */
const WARM_UP_REQUESTS = 30;

/** Times uploads to a warm host on loopback. Each job has a host of its own, whose resident size is the job's memory. */
export class HttpHosts {
  #job;
  #host;

  async time(job, path) {
    const body = readFileSync(path);
    const request = async () => {
      const { status, text } = await send(`${this.#host.url}/v1/${job.route}`, body);
      if (status !== 200) throw new Error(text);
    };
    if (this.#job !== job) {
      await this.close();
      [this.#job, this.#host] = [job, await hosts[job.host]()];
      for (let i = 0; i < WARM_UP_REQUESTS; i++) await request();
    }
    const start = performance.now();
    await request();
    return { seconds: (performance.now() - start) / 1000, megabytes: this.#host.megabytes("VmRSS") };
  }

  async close() {
    await this.#host?.stop();
  }
}
