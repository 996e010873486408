package report

import "github.com/elfwright/elfwright/core/view"

// Optimized writes the optimised file.
func Optimized(out Output, o *view.Optimized) { out.Put(o.File) }

// Instrumented writes the instrumented file.
func Instrumented(out Output, copied *view.Instrumented) { out.Put(copied.File) }
