package encode

import (
	"slices"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/work"
)

// Two drivers may each define their own struct priv. That tag is then ambiguous, and a type that mentions it means different
// things in different units, although it is one node. A struct with such a member is ambiguous in turn, and so on outwards.
//
// The definitions of all units are therefore sorted into classes, each of which becomes one BTF type. At first there is a class
// for each body. A class is split while its units disagree on the class of a tag that its body mentions. A unit that only
// declares the tag agrees with every other: without that, the split would spread to nearly all of a kernel's types.

// class is a set of equal definitions. Class 0 stands for none.
type class struct {
	body uint32
	// bindings has the class of each ambiguous tag that the body mentions, in the order of resolution.mentions.
	bindings []uint32
	// sibling is the next class that was split from the same one in this round.
	sibling uint32
	id      btf.ID
}

// ambiguous is the class of a tag that has several.
const ambiguous = ^uint32(0)

type resolution struct {
	graph   *graph
	meter   *work.Meter
	classes []class
	// classOf has the class of each tag: 0 if nothing defines it, or ambiguous.
	classOf []uint32
	// mentions has, for each node, the ambiguous tags that it leads to without passing through another tag.
	mentions [][]uint32
	// bound has the class that each ambiguous tag has in the current scope, which is a unit or a class.
	bound []binding
	scope uint32
}

type binding struct{ scope, class uint32 }

// resolveTags sorts the definitions into classes. Afterwards each has the number of its class in the place of its body.
func resolveTags(g *graph, units []unitResult, meter *work.Meter) *resolution {
	n := len(g.nodes)
	r := &resolution{g, meter, make([]class, 1), make([]uint32, n), make([][]uint32, n), make([]binding, n), 0}
	classOfBody := make([]uint32, n)
	for _, u := range units {
		for i, d := range u.definitions {
			if classOfBody[d.body] == 0 {
				classOfBody[d.body], r.classes = uint32(len(r.classes)), append(r.classes, class{body: d.body})
			}
			u.definitions[i].body = classOfBody[d.body]
		}
	}
	for count := 0; count != len(r.classes); {
		count = len(r.classes)
		r.findAmbiguous(units)
		r.split(units)
	}
	return r
}

func (r *resolution) findAmbiguous(units []unitResult) {
	const stepCost = 16
	steps := len(r.graph.items) + len(r.graph.nodes)
	clear(r.classOf)
	for _, u := range units {
		steps += len(u.definitions)
		for _, d := range u.definitions {
			if known := &r.classOf[d.tag]; *known == 0 {
				*known = d.body
			} else if *known != d.body {
				*known = ambiguous
			}
		}
	}
	for i := range r.graph.nodes {
		n := &r.graph.nodes[i]
		mentions := slices.Clip(r.mentions[n.target])
		if r.classOf[i] == ambiguous {
			mentions = []uint32{uint32(i)}
		}
		for _, it := range r.graph.itemsOf(n) {
			mentions = append(mentions, r.mentions[it.typ]...)
		}
		if r.meter.Spend(len(mentions) * stepCost); len(mentions) > len(r.mentions[n.target]) {
			slices.Sort(mentions)
			mentions = slices.Compact(mentions)
		}
		r.mentions[i] = mentions
	}
	r.meter.Spend(steps * stepCost)
}

func (r *resolution) split(units []unitResult) {
	for i := range r.classes {
		r.classes[i].bindings, r.classes[i].sibling = nil, 0
	}
	var bindings []uint32
	for _, u := range units {
		r.enterDefinitions(u.definitions)
		for i, d := range u.definitions {
			bindings = bindings[:0]
			for _, tag := range r.mentions[r.classes[d.body].body] {
				bindings = append(bindings, r.lookUp(tag))
			}
			if len(bindings) > 0 {
				u.definitions[i].body = r.join(d.body, bindings)
			}
		}
	}
}

// join returns the first of a class and its siblings that agrees with some bindings, or else a new sibling.
func (r *resolution) join(number uint32, bindings []uint32) uint32 {
	agree := func(a, b uint32) bool { return a == b || a == 0 || b == 0 }
	for step := 1; ; step++ {
		r.meter.SpendStep(step)
		c := &r.classes[number]
		if c.bindings == nil {
			c.bindings = make([]uint32, len(bindings))
		}
		if slices.EqualFunc(c.bindings, bindings, agree) {
			for i, class := range bindings {
				c.bindings[i] = max(c.bindings[i], class)
			}
			return number
		}
		if number = c.sibling; number == 0 {
			number = uint32(len(r.classes))
			c.sibling = number
			r.classes = append(r.classes, class{body: c.body})
		}
	}
}

// lookUp returns the class that a tag has in the current scope, or 0 if it is only declared there.
func (r *resolution) lookUp(tag uint32) uint32 {
	if r.classOf[tag] != ambiguous {
		return r.classOf[tag]
	} else if r.bound[tag].scope == r.scope {
		return r.bound[tag].class
	}
	return 0
}

func (r *resolution) enterDefinitions(definitions []definition) {
	r.scope++
	for _, d := range definitions {
		if r.classOf[d.tag] == ambiguous {
			r.bound[d.tag] = binding{r.scope, d.body}
		}
	}
}

// enterUnit also binds the tags that the unit only declares, where one of its structs equals that of a unit that defines them.
func (r *resolution) enterUnit(u *unitResult) {
	r.enterDefinitions(u.definitions)
	for _, d := range u.definitions {
		r.bindMentions(&r.classes[d.body])
	}
}

func (r *resolution) enterClass(c *class) {
	r.scope++
	r.bindMentions(c)
}

func (r *resolution) bindMentions(c *class) {
	for i, class := range c.bindings {
		if tag := r.mentions[c.body][i]; r.lookUp(tag) == 0 {
			r.bound[tag] = binding{r.scope, class}
		}
	}
}
