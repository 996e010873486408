package postlink

import "slices"

// place is what nest learns of a block.
type place struct {
	// order counts from 1 in reverse postorder, so an edge is a back edge exactly if it leads to no higher order.
	order        int
	predecessors []*block
	// scope is the innermost that holds the block.
	scope *scope
}

// scope is a loop, or the whole function.
type scope struct {
	parent *scope
	// items are so ordered that every branch leads to a later item, to the start of a loop around it, or out of the scope.
	// A loop's first item is its header.
	items []item
}

// item is a block or, if loop is set, the loop whose header that block is.
type item struct {
	*block
	loop *scope
}

// nest arranges blocks in natural loops. It returns nil if a loop has two entries, which takes a goto.
func nest(blocks []*block) *scope {
	sorted := reversePostorder(blocks)
	headers := map[*scope]*block{}
	for _, header := range slices.Backward(sorted) { // inner loops first
		pending := slices.DeleteFunc(slices.Clone(header.predecessors), func(b *block) bool { return b.order < header.order })
		if len(pending) == 0 {
			continue
		}
		loop := new(scope)
		header.scope, headers[loop] = loop, header
		for ; len(pending) > 0; pending = pending[1:] {
			b := pending[0]
			if b.order < header.order {
				return nil
			} else if b.scope == nil {
				b.scope, pending = loop, append(pending, b.predecessors...)
			} else if inner := b.scope.outermost(); inner != loop {
				inner.parent, pending = loop, append(pending, headers[inner].predecessors...)
			}
		}
	}
	top := new(scope)
	for _, b := range sorted {
		if b.scope == nil {
			b.scope = top
		} else if loop := b.scope; headers[loop] == b {
			if loop.parent == nil {
				loop.parent = top
			}
			loop.parent.items = append(loop.parent.items, item{b, loop})
		}
		b.scope.items = append(b.scope.items, item{block: b})
	}
	return top
}

func (s *scope) outermost() *scope {
	for s.parent != nil {
		s = s.parent
	}
	return s
}

// reversePostorder leaves out the blocks that cannot run, and sets the order and the predecessors of the others.
func reversePostorder(blocks []*block) (sorted []*block) {
	seen := map[*block]bool{}
	var visit func(*block)
	visit = func(b *block) {
		if seen[b] {
			return
		}
		seen[b] = true
		for _, successor := range b.successors {
			successor.predecessors = append(successor.predecessors, b)
			visit(successor)
		}
		sorted = append(sorted, b)
	}
	for i, b := range blocks {
		if i == 0 || b.isResumable {
			visit(b)
		}
	}
	slices.Reverse(sorted)
	for i, b := range sorted {
		b.order = i + 1
	}
	return sorted
}
