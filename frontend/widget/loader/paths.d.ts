// From the loader to the files that it fetches. The build fills them in.
declare const VIEWER_PATH: string;
declare const MODULE_PATH: string;
