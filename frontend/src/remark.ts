import "./views/uses";
import { html, nothing } from "lit";
import { failureNotice, offersNotice, problemsNotice } from "./notices";
import type { Workspace } from "./workspace";

export function renderRemark({ remark, subject }: Workspace) {
  if (!remark) return nothing;
  if ("failure" in remark) return failureNotice(remark.failure);
  if ("warning" in remark) return problemsNotice([remark.warning]);
  if ("offers" in remark) return offersNotice(remark.offers);
  return html`<ew-uses class="banner note" role="status" .subject=${subject} .files=${remark.joined}></ew-uses>`;
}
