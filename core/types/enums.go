package types

import "github.com/elfwright/elfwright/core/internal/typegraph"

// Enumerator is a constant of an enum whose variants carry no data.
type Enumerator struct {
	Name string `json:"name"`
	// Value is in decimal.
	Value string `json:"value"`
}

// describeEnum fills in what an enum without variants has of a layout.
func (b *Builder) describeEnum(l *Layout, t *typegraph.Type) {
	s := b.shapeOf(t)
	l.Size, l.Align, l.CacheLines, l.Members = s.size, s.align, alignUp(s.size, b.cacheLine)/b.cacheLine, len(t.Items())
	for _, it := range t.Items() {
		l.Enumerators = append(l.Enumerators, Enumerator{it.Name, t.EnumeratorText(&it)})
	}
}
