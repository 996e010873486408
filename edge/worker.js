import module from "../dist/edge.wasm";
import { Edge } from "../jsbridge/src/edge";

const edge = new Edge(module);

export default { fetch: (request, settings, context) => edge.fetch(request, settings, context) };
