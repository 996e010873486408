package check

// PassCount lets tests name every pass in a Task.
func PassCount() int { return len(passes()) }
