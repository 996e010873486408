import { Failure } from "../../jsbridge/src";

/** The files of a drop or a paste, or nothing if it holds none. */
export function filesOf(transfer: DataTransfer | null): Promise<File[]> | undefined {
  if (!transfer?.types.includes("Files")) return undefined;
  const folder = [...transfer.items].map((item) => item.webkitGetAsEntry()).find((entry) => entry?.isDirectory);
  if (!folder) return Promise.resolve([...transfer.files]);
  return Promise.reject(new Failure("input", `${folder.name}: it is a folder; drop the files in it, or an archive`));
}
