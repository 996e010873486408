import { archiveOf } from "./folder";

/** The files of a drop or a paste, or nothing if it holds none. A folder becomes an archive. */
export function filesOf(transfer: DataTransfer | null): Promise<File[]> | undefined {
  if (!transfer?.types.includes("Files")) return undefined;
  const takeItem = (item: DataTransferItem) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? archiveOf(entry as FileSystemDirectoryEntry) : (item.getAsFile() ?? []);
  };
  return Promise.all([...transfer.items].map(takeItem)).then((files) => files.flat());
}
