package report

import "github.com/elfwright/elfwright/core/view"

// MergedProfile writes the .fdata file.
func MergedProfile(out Output, merged *view.MergedProfile) { merged.Write(out.Put) }
