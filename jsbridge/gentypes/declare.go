package main

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// declarations turns Go types into the TypeScript types of their JSON.
type declarations struct {
	names map[reflect.Type]string
	taken map[string]bool
	text  []string
}

func newDeclarations() *declarations {
	return &declarations{names: map[reflect.Type]string{}, taken: map[string]bool{}}
}

// typeOf returns a type expression, and declares the named structs in it.
func (d *declarations) typeOf(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		return d.typeOf(t.Elem())
	}
	if rows, ok := reflect.New(t).Interface().(interface{ Element() reflect.Type }); ok {
		return d.typeOf(rows.Element()) + "[]"
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return "string"
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()) {
		return "unknown"
	}
	switch t.Kind() {
	case reflect.Bool:
		return "boolean"
	case reflect.String:
		return "string"
	case reflect.Slice, reflect.Array:
		if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
			return "string" // base 64
		}
		return d.typeOf(t.Elem()) + "[]"
	case reflect.Map:
		return "Record<string, " + d.typeOf(t.Elem()) + ">"
	case reflect.Struct:
		return d.structOf(t)
	case reflect.Interface, reflect.Func, reflect.Chan:
		return "unknown"
	default:
		return "number"
	}
}

func (d *declarations) structOf(t reflect.Type) string {
	if t.Name() == "" {
		return "{ " + strings.Join(d.fields(t), " ") + " }"
	}
	if name, ok := d.names[t]; ok {
		return name
	}
	name := d.name(t)
	body := strings.Join(d.fields(t), "\n  ")
	d.text = append(d.text, fmt.Sprintf("export interface %s {\n  %s\n}\n", name, body))
	return name
}

// qualifiers matches what a generic type's name has besides the names of its arguments.
var qualifiers = regexp.MustCompile(`[\w./]+\.|\W`)

// name is the Go name, with underscores added if another package's type already has it.
func (d *declarations) name(t reflect.Type) string {
	name := qualifiers.ReplaceAllString(t.Name(), "")
	for d.taken[name] {
		name += "_"
	}
	d.names[t], d.taken[name] = name, true
	return name
}

func (d *declarations) fields(t reflect.Type) []string {
	var lines []string
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("json"), ",")
		switch inner := field.Type; {
		case tag[0] == "-":
		case field.Anonymous && tag[0] == "" && inner.Kind() == reflect.Struct:
			lines = append(lines, d.fields(inner)...)
		case field.Anonymous && tag[0] == "" && inner.Kind() == reflect.Pointer:
			lines = append(lines, d.fields(inner.Elem())...)
		case field.IsExported():
			lines = append(lines, d.field(cmp.Or(tag[0], field.Name), inner, tag[1:]))
		}
	}
	return lines
}

func (d *declarations) field(name string, t reflect.Type, options []string) string {
	kind := d.typeOf(t)
	if slices.Contains(options, "string") {
		kind = "string"
	}
	switch {
	case slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero"):
		return fmt.Sprintf("%q?: %s;", name, kind)
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return fmt.Sprintf("%q: %s | null;", name, kind)
	}
	return fmt.Sprintf("%q: %s;", name, kind)
}
