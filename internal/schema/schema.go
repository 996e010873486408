// Package schema describes the JSON of Go types, for the OpenAPI document and the TypeScript types.
package schema

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Type is a JSON type. At most one of its fields is set; with none, any value fits.
type Type struct {
	// Scalar is "boolean", "string", "integer" or "number".
	Scalar string
	// Items is the type of an array's elements, and Values that of a map's.
	Items, Values *Type
	// Object is shared by every use of a named struct, so types may form cycles.
	Object *Object
}

// Object is a struct. An anonymous one has no name.
type Object struct {
	Name   string
	Fields []Field
}

// Field is a member of an object.
type Field struct {
	Name               string
	Type               Type
	Optional, Nullable bool
}

// Set collects named objects. The zero value is ready.
type Set struct {
	// Named lists them, each after those that it holds.
	Named []*Object

	byType map[reflect.Type]*Object
	taken  map[string]bool
}

// Of describes what encoding/json writes for a type.
func (s *Set) Of(t reflect.Type) Type {
	if t.Kind() == reflect.Pointer {
		return s.Of(t.Elem())
	}
	switch value := reflect.New(t).Interface().(type) {
	case interface{ Element() reflect.Type }:
		return Type{Items: new(s.Of(value.Element()))}
	case encoding.TextMarshaler:
		return Type{Scalar: "string"}
	case json.Marshaler:
		return Type{}
	}
	switch t.Kind() {
	case reflect.Bool:
		return Type{Scalar: "boolean"}
	case reflect.String:
		return Type{Scalar: "string"}
	case reflect.Float32, reflect.Float64:
		return Type{Scalar: "number"}
	case reflect.Slice, reflect.Array:
		if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
			return Type{Scalar: "string"} // base 64
		}
		return Type{Items: new(s.Of(t.Elem()))}
	case reflect.Map:
		return Type{Values: new(s.Of(t.Elem()))}
	case reflect.Struct:
		return Type{Object: s.object(t)}
	case reflect.Interface, reflect.Func, reflect.Chan:
		return Type{}
	default:
		return Type{Scalar: "integer"}
	}
}

func (s *Set) object(t reflect.Type) *Object {
	if t.Name() == "" {
		return &Object{Fields: s.fields(t)}
	}
	if known := s.byType[t]; known != nil {
		return known
	}
	if s.byType == nil {
		s.byType, s.taken = map[reflect.Type]*Object{}, map[string]bool{}
	}
	// The Go name, without the packages of any type arguments, and with underscores added if it is taken.
	o := &Object{Name: regexp.MustCompile(`[\w./]+\.|\W`).ReplaceAllString(t.Name(), "")}
	for s.taken[o.Name] {
		o.Name += "_"
	}
	s.byType[t], s.taken[o.Name] = o, true
	o.Fields = s.fields(t)
	s.Named = append(s.Named, o)
	return o
}

func (s *Set) fields(t reflect.Type) (all []Field) {
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("json"), ",")
		switch inner := field.Type; {
		case tag[0] == "-":
		case field.Anonymous && tag[0] == "" && inner.Kind() == reflect.Struct:
			all = append(all, s.fields(inner)...)
		case field.Anonymous && tag[0] == "" && inner.Kind() == reflect.Pointer:
			for _, promoted := range s.fields(inner.Elem()) {
				promoted.Optional = true
				all = append(all, promoted)
			}
		case field.IsExported():
			all = append(all, s.field(cmp.Or(tag[0], field.Name), inner, tag[1:]))
		}
	}
	return all
}

func (s *Set) field(name string, t reflect.Type, options []string) Field {
	f := Field{Name: name, Type: s.Of(t)}
	if slices.Contains(options, "string") {
		f.Type = Type{Scalar: "string"}
	}
	f.Optional = slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
	f.Nullable = !f.Optional && slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, t.Kind())
	return f
}
