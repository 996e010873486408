package leftover

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
)

// Without relocations, any number may be a reference. One that falls in the code hits the start of an instruction once in four
// times by chance, so a run of n such words has a chance of 4^-n. A run is believed if chance is unlikely to give one that long among
// all the section's candidates. In a section with only a few candidates, one word is enough.

// tolerance returns the most candidates that a section may have for a run of n words to be believed.
func tolerance(n int, isPlain bool) int {
	if isPlain {
		return max(8, 1<<(2*n)/16)
	}
	// A column of records has some 256 chances: each stride, with each field as its origin.
	return max(16, 1<<(2*n)/(16*256))
}

const (
	// longestRun is enough for any section.
	longestRun = 20
	// loneField is the tolerance for one word that counts from another field, near the start of its table.
	loneField = 4
	// maxPacked is the largest section whose words may lie at any offset.
	maxPacked = 1 << 20
)

// suspect is a word that names a place inside a moved function, if its section has no more candidates than tolerance.
type suspect struct {
	at, target uint64
	tolerance  int
}

type guesser struct {
	*scanner
	section *elf.Section
	tried   readings
	step    uint64
	// candidates counts the words so far that fall in the code, and that nothing explains.
	candidates int
	suspects   []suspect
	// byOffset holds, for each step from a cluster's first word, the word there or nil.
	byOffset []*word
}

// guess looks at every word in some ranges of a section.
func (s *scanner) guess(section *elf.Section, ranges []flow.Range) {
	g := guesser{scanner: s, section: section, tried: distances, step: 4}
	if section.IsCode() { // Small constants lead from there to the neighbouring functions, under one reading or another.
		g.tried = plainDistances
	}
	if s.HasAbsolutes || !isCompilers(section) { // In a PIE such a word counts from the start of the file.
		g.tried |= absolute
	}
	if !isCompilers(section) && section.Align < 4 && section.StoredSize <= maxPacked {
		g.step = 1
	}
	parts, order := s.Code.Parts(), s.Old.ELF.Order
	code := flow.Range{Start: parts[0].Start, End: parts[len(parts)-1].End}
	cluster := s.newCluster(section, g.weigh)
	for _, r := range ranges {
		data := s.Old.Bytes(r)
		for offset := -r.Start & (g.step - 1); offset+4 <= uint64(len(data)); offset += g.step {
			w := word{at: r.Start + offset, value: uint64(int32(order.U32(data[offset:]))), size: 4}
			if code.End>>31 != 0 && offset+8 <= uint64(len(data)) && code.Contains(order.U64(data[offset:])) {
				w.value = order.U64(data[offset:])
			}
			isInCode := code.Contains(w.at+w.value) || g.tried&absolute != 0 && code.Contains(w.value) ||
				cluster.isOpenAt(w.at) && code.Contains(cluster.start+w.value)
			if isInCode && !isEverydayConstant(w.value) {
				cluster.add(w)
			}
		}
	}
	cluster.flush()
	slices.SortStableFunc(g.suspects, func(a, b suspect) int { return cmp.Compare(a.at, b.at) })
	g.suspects = slices.DeleteFunc(g.suspects, func(found suspect) bool { return found.tolerance < g.candidates })
	for _, found := range slices.CompactFunc(g.suspects, func(a, b suspect) bool { return a.at == b.at }) {
		s.report(found.at, 4, found.target, false)
	}
}

// isEverydayConstant reports whether a value is small, or is within that little of a multiple of 65,536, as masks and pairs of shorts are.
func isEverydayConstant(value uint64) bool {
	const little = 32
	return uint16(value+little) <= 2*little
}

// weigh finds the runs in a cluster: of neighbours under a plain reading, and of one column of records under any.
func (g *guesser) weigh(words []word) {
	words = slices.DeleteFunc(g.unexplained(g.section, words), func(w word) bool { return g.Old.IsFilled(w.at) })
	g.candidates += len(words)
	best := min(len(words), longestRun)
	if max(tolerance(best, true), tolerance(best, false)) < g.candidates || !slices.ContainsFunc(words, g.isNearMoved) {
		return
	}
	g.byOffset = append(g.byOffset[:0], make([]*word, (words[len(words)-1].at-words[0].at)/g.step+1)...)
	for i := range words {
		words[i].hits, g.byOffset[(words[i].at-words[0].at)/g.step] = g.hits(&words[i], g.tried), &words[i]
	}
	var run []*word
	for i := range words {
		w := &words[i]
		if w.isAnchored && w.at-w.start < fieldReach && w.hits != 0 && (len(words) > 1 || !isCompilers(g.section)) {
			g.believe(append(run[:0], w), w.hits, loneField)
		}
		run = run[:0]
		for k := i; k < min(i+longestRun, len(words)); k++ {
			run = append(run, &words[k])
		}
		g.follow(run, true)
		for stride := uint64(4); stride <= maxStride; stride += g.step {
			run = run[:0]
			common := w.hits
			for k := (w.at - words[0].at) / g.step; k < uint64(len(g.byOffset)) && len(run) < longestRun; k += stride / g.step {
				if next := g.byOffset[k]; next == nil || common&next.hits == 0 {
					break
				}
				run, common = append(run, g.byOffset[k]), common&g.byOffset[k].hits
			}
			if len(run) > 1 {
				g.follow(run, false)
			}
		}
	}
}

// follow weighs as many words from the start of a run as one reading suits. A repeated value is no further evidence.
func (g *guesser) follow(run []*word, isPlain bool) {
	common, length, distinct := run[0].hits, 0, 0
	if isPlain {
		common &= absolute | plainDistances
	}
	for ; length < len(run) && common&run[length].hits != 0; length++ {
		if common &= run[length].hits; !slices.ContainsFunc(run[:length], func(w *word) bool { return w.value == run[length].value }) {
			distinct++
		}
	}
	if isPlain && distinct > 0 || distinct > 1 {
		g.believe(run[:length], common, tolerance(distinct, isPlain))
	}
}

func (g *guesser) believe(run []*word, common readings, tolerance int) {
	for i := 0; i < len(run) && tolerance >= g.candidates; i++ {
		if w, target := run[i], run[i].target(common.first()); tolerance > w.tolerance && g.innerOf(target) != nil {
			w.tolerance, g.suspects = tolerance, append(g.suspects, suspect{w.at, target, tolerance})
		}
	}
}
