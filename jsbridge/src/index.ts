export type * from "./api.generated";
export * from "./client";
export * from "./failure";
export * from "./shared-check";
