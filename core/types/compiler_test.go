package types_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/types"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/listing"
	"github.com/elfwright/elfwright/internal/specimen"
)

// These tests make random classes, and a program that asks the compiler where everything is.

type class struct {
	name, head string
	// members maps each name to its declaration.
	members map[string]string
	// parts counts the non-virtual subobjects of each class, itself included.
	parts    map[*class]int
	virtuals map[*class]bool
}

func (c *class) isUnambiguous(base *class) bool {
	count := c.parts[base]
	for v := range c.virtuals {
		count += v.parts[base]
	}
	return count == 1
}

const prelude = `#include <stdio.h>
#include <string.h>
inline void *operator new(__SIZE_TYPE__, void *at) { return at; }
alignas(64) unsigned char bytes[1 << 20];
int first_bit() { int i = 0; while (!(bytes[i / 8] >> i % 8 & 1)) i++; return i; }
#define AT(part) (int)((unsigned char *)(part) - bytes)
`

type generator struct {
	*rand.Rand
	// overlap chooses [[no_unique_address]] over virtual bases. DWARF does not record the one, which can mislead the placing of the other.
	overlap      bool
	classes      []*class
	source, main strings.Builder
}

func (g *generator) addClass() {
	c := &class{name: fmt.Sprint("C", len(g.classes)), members: map[string]string{}, virtuals: map[*class]bool{}}
	c.parts = map[*class]int{c: 1}
	var body, fill, probe strings.Builder
	fmt.Fprintf(&probe, "{ memset(bytes, 0, sizeof(%[1]s)); auto *o = new (bytes) %[1]s; printf(\"%[1]s size %%zu\\n\", sizeof *o);\n",
		c.name)
	for _, base := range g.addBases(c) {
		if c.isUnambiguous(base) {
			fmt.Fprintf(&probe, "printf(\"%s %[2]s %%d\\n\", 8 * AT((%[2]s *)o));\n", c.name, base.name)
			fmt.Fprintf(&fill, "((%s *)this)->fill();", base.name)
		}
	}
	var bitFields []string
	for i := range g.IntN(4) * g.IntN(3) {
		name := fmt.Sprint("m", i)
		declaration, filling := g.member(name)
		c.members[name] = declaration
		body.WriteString(declaration)
		if fill.WriteString(filling); strings.Contains(declaration, ":") {
			bitFields = append(bitFields, name)
		} else {
			fmt.Fprintf(&probe, "printf(\"%s %s %%d\\n\", 8 * AT(&o->%[2]s));\n", c.name, name)
		}
	}
	extra := [...]string{"", "", "", c.name + "() {}", "virtual void f" + c.name + "() {}"}[g.IntN(5)]
	c.members[""] = extra
	fmt.Fprintf(&g.source, "struct %s %s { %s %s void fill() { %s } };\n", c.name, c.head, &body, extra, &fill)
	fmt.Fprintf(&probe, "o->fill(); printf(\"%s used \"); "+
		"for (unsigned i = 0; i < sizeof *o; i++) printf(\"%%d\", !!bytes[i]); puts(\"\");\n", c.name)
	for _, name := range bitFields {
		fmt.Fprintf(&probe, "memset(bytes, 0, sizeof *o); o->%[2]s = 1; printf(\"%[1]s %[2]s %%d\\n\", first_bit());\n", c.name, name)
	}
	g.main.WriteString(probe.String() + "}\n")
	g.classes = append(g.classes, c)
}

// addBases returns the direct bases and the virtual ones.
func (g *generator) addBases(c *class) (bases []*class) {
	separator := ": "
	for range g.IntN(3) * g.IntN(2) * min(len(g.classes), 1) {
		base := g.classes[g.IntN(len(g.classes))]
		if slices.Contains(bases, base) {
			continue
		}
		if c.head += separator; !g.overlap && g.IntN(3) == 0 {
			c.head, c.virtuals[base] = c.head+"virtual ", true
		} else {
			for part, count := range base.parts {
				c.parts[part] += count
			}
		}
		maps.Copy(c.virtuals, base.virtuals)
		c.head, bases, separator = c.head+base.name, append(bases, base), ", "
	}
	for _, v := range g.classes {
		if c.virtuals[v] && !slices.Contains(bases, v) {
			bases = append(bases, v)
		}
	}
	return bases
}

func (g *generator) member(name string) (declaration, fill string) {
	scalars := []string{"char", "char", "short", "int", "long", "void *", "long double", "float _Complex"}
	fill = fmt.Sprintf("memset(&%s, 255, sizeof %[1]s);", name)
	switch kind := g.IntN(10); {
	case kind < 2:
		return fmt.Sprintf("unsigned %s %s : %d;", scalars[g.IntN(5)], name, 1+g.IntN(8)), name + " = -1;"
	case kind < 4 && len(g.classes) > 0:
		if kind == 2 && g.overlap {
			declaration = "[[no_unique_address]] "
		}
		return fmt.Sprintf("%s%s %s;", declaration, g.classes[g.IntN(len(g.classes))].name, name), name + ".fill();"
	case kind < 5:
		return fmt.Sprintf("%s %s[%d];", scalars[g.IntN(4)], name, 2+g.IntN(4)), fill
	}
	return fmt.Sprintf("%s %s;", scalars[g.IntN(len(scalars))], name), fill
}

func writeSource(t *testing.T, text string) string { return fixture.Save(t, "made.cc", []byte(text)) }

func TestAgreesWithTheCompiler(t *testing.T) {
	for seed, command := range []string{
		"g++ -g", "g++ -gdwarf-2 -gstrict-dwarf", "g++ -gdwarf-4 -fdebug-types-section", "g++ -g -flto",
		"clang++-22 -g", "clang++-22 -gdwarf-3", "clang++-22 -g -fdebug-types-section",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), overlap: seed%3 == 2}
			for range 150 {
				g.addClass()
			}
			tool, flags, _ := strings.Cut(command, " ")
			rest := []string{"-w", "-std=c++20"}
			path := fixture.Make(t, tool, flags,
				append(rest, writeSource(t, prelude+g.source.String()+"int main() {\n"+g.main.String()+"}\n"))...)
			truth := map[string]string{}
			for line := range strings.Lines(fixture.Run(t, path)) {
				parts := strings.Fields(line)
				truth[parts[0]+" "+parts[1]] = parts[2]
			}
			p := specimen.OpenWithCompanions(t, path)
			var reordered strings.Builder
			for _, c := range g.classes {
				l := layoutOf(t, p, c.name)
				if complaints := compare(&l, truth); len(complaints) > 0 {
					t.Errorf("%s %s %v: %v\n%s", c.name, c.head, c.members, complaints, textOf(l))
				}
				if l.Suggestion != nil {
					c.declareReordered(&reordered, l.Suggestion)
				}
			}
			if strings.Count(reordered.String(), "static_assert") < 3 {
				t.Error("too few suggestions to test")
			}
			fixture.Run(t, tool, "-w", "-std=c++20", "-fsyntax-only", writeSource(t, prelude+g.source.String()+reordered.String()))
		})
	}
}

func compare(l *types.Layout, truth map[string]string) (complaints []string) {
	if want := truth[l.Name+" size"]; fmt.Sprint(l.Size) != want {
		return []string{"the size is " + want}
	}
	for _, f := range l.Fields {
		name := f.Name
		if f.Role == types.Base || f.Role == types.VirtualBase {
			name = f.Type
		}
		switch want, known := truth[l.Name+" "+name]; {
		case f.IsGap():
			if f.Bits == 0 && strings.Contains(truth[l.Name+" used"][f.Offset:][:f.Size], "1") {
				complaints = append(complaints, fmt.Sprintf("the gap at %d holds data", f.Offset))
			}
		case f.Uncertain:
			complaints = append(complaints, name+" is uncertain")
		case known && want != fmt.Sprint(8*f.Offset+f.Bit), !known && f.Role == types.Member:
			complaints = append(complaints, name+" is at bit "+want)
		}
	}
	return complaints
}

func (c *class) declareReordered(out *strings.Builder, s *types.Suggestion) {
	fmt.Fprintf(out, "struct R%s %s { %s", c.name, c.head, strings.Replace(c.members[""], c.name, "R"+c.name, 1))
	for _, f := range s.Fields {
		if f.Role == types.Member {
			out.WriteString(c.members[f.Name])
		}
	}
	fmt.Fprintf(out, "}; static_assert(sizeof(R%s) == %d);\n", c.name, s.Size)
}

func TestEachTypeIsListedOnce(t *testing.T) {
	source := func(text string) string {
		return writeSource(t, "struct same { int a; union { char b; long c; }; }; typedef struct { char d; } named;\n"+text)
	}
	path := fixture.Make(t, "gcc", "-g -shared -x c",
		source("struct own { int x; }; struct opaque; struct user { struct opaque *p; }; "+
			"struct own a; struct same b; named c; struct user u;"),
		source("struct own { float x; }; struct opaque { int o; }; struct user { struct opaque *p; }; "+
			"struct own d; struct same e; named f; struct user v;"))
	var got []string
	listing.Each(t, view.TypeSummaries, specimen.OpenWithCompanions(t, path), view.TypesRequest{}, func(s *view.TypeSummary) {
		got = append(got, fmt.Sprint(s.Name, "*", s.Definitions))
	})
	if want := "[named*2 opaque*1 own*1 own*1 same*2 user*2]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestADeclaredClassTakesNoSizeFromOneOfSeveralNamesakes(t *testing.T) {
	user := writeSource(t, "struct part { part(); long a; }; struct user { part p; long last; } u;")
	definition := func(members string) string {
		return writeSource(t, "struct part { part(); "+members+" }; __attribute__((weak)) part::part() {}")
	}
	for other, isUncertain := range map[string]bool{"double a;": false, "char a;": true} {
		path := fixture.Make(t, "clang++-22", "-g -shared -fPIC", definition(other), definition("long a;"), user)
		if l := layoutOf(t, specimen.Open(t, path), "user"); brief(l) != "16 p@0+8 last@8+8" || l.Fields[0].Uncertain != isUncertain {
			t.Errorf("beside %s:\n%s", other, textOf(l))
		}
	}
}
