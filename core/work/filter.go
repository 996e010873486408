package work

import "slices"

// Filter chooses among the rows 0 to total-1 on all threads. scan appends the numbers of those that match in one range.
func (e Env) Filter(total int, scan func(from, to int, matches []uint32) []uint32) []uint32 {
	const rowsPerJob = 1 << 14
	parts := make([][]uint32, (total+rowsPerJob-1)/rowsPerJob)
	e.Each("filtering", len(parts), func(_, i int) {
		parts[i] = scan(i*rowsPerJob, min((i+1)*rowsPerJob, total), nil)
	})
	return slices.Concat(parts...)
}
