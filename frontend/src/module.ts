import { XzReadableStream } from "xz-decompress";

/** Compiles the module from its file, as the site has it. The page fetches that file; the widget's frame is handed it. */
export function compileModule(file: ArrayBuffer): Promise<WebAssembly.Module> {
  const expanded = new XzReadableStream(new Blob([file]).stream());
  return WebAssembly.compileStreaming(new Response(expanded, { headers: { "Content-Type": "application/wasm" } }));
}
