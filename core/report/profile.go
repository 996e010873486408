package report

import "github.com/elfwright/elfwright/core/view"

// MergedProfile writes the .fdata file.
func MergedProfile(out Output, merged *view.MergedProfile) { out.Put(merged.Fdata) }

// Instrumented writes the instrumented file.
func Instrumented(out Output, copied *view.Instrumented) { out.Put(copied.File) }
