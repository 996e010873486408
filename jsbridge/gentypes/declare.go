package main

import (
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/internal/schema"
)

// declare writes an interface for each named object.
func declare(types *schema.Set) (text []string) {
	for _, o := range types.Named {
		text = append(text, fmt.Sprintf("export interface %s {\n  %s\n}\n", o.Name, strings.Join(members(o), "\n  ")))
	}
	return text
}

func expression(t schema.Type) string {
	switch {
	case t.Scalar == "integer":
		return "number"
	case t.Scalar != "":
		return t.Scalar
	case t.Items != nil:
		return expression(*t.Items) + "[]"
	case t.Values != nil:
		return "Record<string, " + expression(*t.Values) + ">"
	case t.Object == nil:
		return "unknown"
	case t.Object.Name == "":
		return "{ " + strings.Join(members(t.Object), " ") + " }"
	}
	return t.Object.Name
}

func members(o *schema.Object) (lines []string) {
	for _, field := range o.Fields {
		layout := "%q: %s;"
		if field.Optional {
			layout = "%q?: %s;"
		} else if field.Nullable {
			layout = "%q: %s | null;"
		}
		lines = append(lines, fmt.Sprintf(layout, field.Name, expression(field.Type)))
	}
	return lines
}
