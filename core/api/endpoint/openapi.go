package endpoint

import (
	"reflect"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/internal/schema"
)

type object = map[string]any

// describer writes an OpenAPI 3.1 document from the table of methods.
type describer struct{ types schema.Set }

func openAPI() any {
	var d describer
	paths := object{
		healthPath:  d.get("health", "Say that the server is ready.", d.schemaOf(reflect.TypeFor[health]())),
		openAPIPath: d.get("openapi", "Return this description.", object{"type": "object"}),
	}
	for _, route := range routes() {
		paths[prefix+route.Name] = object{"post": d.post(route)}
	}
	problem := response(problemMeanings, object{problemType: object{"schema": d.schemaOf(reflect.TypeFor[Problem]())}})
	schemas := object{}
	for _, named := range d.types.Named {
		schemas[named.Name] = objectSchema(named)
	}
	return object{
		"openapi": "3.1.0",
		"info": object{
			"title": "Elfwright", "version": api.Version,
			"description": "Reads an ELF file, and says what is wrong with it and why. It stores nothing and fetches nothing.",
		},
		"paths": paths,
		"components": object{
			"schemas":         schemas,
			"responses":       object{"Problem": problem},
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
		},
	}
}

const problemMeanings = "400: a bad option or form. 401: no token, or a wrong one. 408: the body came too slowly. " +
	"413: the body, its expansion or its analysis is past a limit. 415: it is not an ELF file, and holds none. " +
	"422: the file cannot answer this request. 500: a bug. 503: the queue is full, or the analysis ran out of time."

func response(description string, content object) object {
	return object{"description": description, "content": content}
}

func (d *describer) get(id, summary string, reply object) object {
	ok := response("The reply.", object{mediaType(report.JSON): object{"schema": reply}})
	return object{"get": object{"operationId": id, "summary": summary, "responses": object{"200": ok}}}
}

func (d *describer) post(route api.Method) object {
	file := object{"type": "string", "format": "binary"}
	parts := object{filePart: file, companionPart: object{"type": "array", "items": file,
		"description": "Debug files, dwz files, .dwo and .dwp."}}
	var parameters []object
	for _, o := range optionsWithVariants(route) {
		if o.isFile() && o.isList() {
			parts[o.name] = object{"type": "array", "items": file, "description": o.tag.Get("help")}
		} else if o.isFile() {
			parts[o.name] = object{"type": "string", "format": "binary", "description": o.tag.Get("help")}
		} else {
			parameters = append(parameters, d.parameter(o, route))
		}
	}
	for _, variant := range route.Variants {
		parameters = append(parameters,
			object{"name": variant.Flag, "in": "query", "description": variant.Help, "schema": object{"type": "boolean"}})
	}
	return object{
		"operationId": route.Name, "summary": route.Help, "parameters": parameters,
		"security": []object{{}, {"token": []string{}}},
		"requestBody": object{"required": true, "description": "An ELF file, or an archive that holds some.", "content": object{
			"application/octet-stream": object{"schema": file},
			"multipart/form-data":      object{"schema": object{"type": "object", "required": []string{filePart}, "properties": parts}},
		}},
		"responses": object{
			"200":     response("The reply, also when it tells of errors in the file.", d.replies(route)),
			"default": object{"$ref": "#/components/responses/Problem"},
		},
	}
}

// optionsWithVariants adds the options that only a variant has.
func optionsWithVariants(route api.Method) []option {
	all := newCall(route).options()
	for _, variant := range route.Variants {
		for _, o := range newCall(*api.Find(variant.Method)).options() {
			if !slices.ContainsFunc(all, func(known option) bool { return known.name == o.name }) {
				all = append(all, o)
			}
		}
	}
	return all
}

func (d *describer) parameter(o option, route api.Method) object {
	kind, help := d.schemaOf(o.value.Type()), o.tag.Get("help")
	switch {
	case o.name == "format":
		kind["enum"], kind["default"] = route.Formats, report.JSON
	case o.name == "limit":
		kind["default"], help = pageRows, help+" The default is for JSON; text comes whole."
	case o.isRequired():
		help, _, _ = strings.Cut(help, " Without ") // what the command line does then
	}
	return object{"name": o.name, "in": "query", "required": o.isRequired(), "description": help, "schema": kind}
}

func (d *describer) replies(route api.Method) object {
	shapes, formats := []object{d.schemaOf(route.Reply)}, slices.Clone(route.Formats)
	for _, variant := range route.Variants {
		if method := api.Find(variant.Method); defaultFormat(*method) == report.JSON {
			shapes = append(shapes, d.schemaOf(method.Reply))
		} else {
			formats = append(formats, method.Formats...)
		}
	}
	if route.Name == "info" {
		shapes = append(shapes, d.schemaOf(api.Find("members").Reply))
	}
	content := object{mediaType(report.JSON): object{"schema": shapes[0]}}
	if len(shapes) > 1 {
		content[mediaType(report.JSON)] = object{"schema": object{"anyOf": shapes}}
	}
	for _, format := range formats {
		if mediaType(format) != mediaType(report.JSON) {
			content[mediaType(format)] = object{}
		}
	}
	return content
}

func (d *describer) schemaOf(t reflect.Type) object { return jsonSchema(d.types.Of(t)) }

func jsonSchema(t schema.Type) object {
	switch {
	case t.Scalar != "":
		return object{"type": t.Scalar}
	case t.Items != nil:
		return object{"type": "array", "items": jsonSchema(*t.Items)}
	case t.Values != nil:
		return object{"type": "object", "additionalProperties": jsonSchema(*t.Values)}
	case t.Object == nil:
		return object{}
	case t.Object.Name != "":
		return object{"$ref": "#/components/schemas/" + t.Object.Name}
	}
	return objectSchema(t.Object)
}

func objectSchema(o *schema.Object) object {
	properties, required := object{}, []string{}
	for _, field := range o.Fields {
		kind := jsonSchema(field.Type)
		if field.Nullable {
			kind = object{"anyOf": []object{kind, {"type": "null"}}}
		}
		properties[field.Name] = kind
		if !field.Optional {
			required = append(required, field.Name)
		}
	}
	return object{"type": "object", "properties": properties, "required": required}
}
