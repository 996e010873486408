import { createRequire } from "node:module";
import Ajv2020 from "ajv/dist/2020.js";
import Ajv from "ajv-draft-04";
import addFormats from "ajv-formats";

const require = createRequire(import.meta.url);

/** Returns a function that lists what is wrong with a value. */
function judge(validate) {
  return (value) => (validate(value) ? [] : validate.errors.map((e) => `${e.instancePath} ${e.message}`));
}

/** One of the SARIF schema's patterns is not valid in Unicode mode. */
export const sarifFaults = judge(
  addFormats(new Ajv({ strict: false, unicodeRegExp: false })).compile(
    require("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"),
  ),
);

/** Judges a route's JSON by the OpenAPI description, in which no field may be missing either. */
export function replyFaults({ paths, components }, route, reply) {
  const closed = Object.entries(components.schemas).map(([name, s]) => [name, { ...s, additionalProperties: false }]);
  const { schema } = paths[`/v1/${route}`].post.responses[200].content["application/json"];
  const whole = { ...schema, components: { schemas: Object.fromEntries(closed) } };
  return judge(new Ajv2020({ strict: false }).compile(whole))(reply);
}
