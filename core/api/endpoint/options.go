package endpoint

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
)

// pageRows is the default length of a list in JSON, where the total shows that there is more. Text has no total, so it is never cut.
const pageRows = 1000

// call is a request whose query has been understood.
type call struct {
	method  api.Method
	request any
	common
}

// common is the options of every route.
type common struct {
	program.OpenOptions
	Filename string        `help:"The file name to show in the reply."`
	Format   report.Format `help:"The format of the reply."`
}

// option is a field of a request, under the name that the command line gives it.
type option struct {
	name  string
	tag   reflect.StructTag
	value reflect.Value
}

func newCall(method api.Method) *call {
	return &call{method, reflect.New(method.Request).Interface(), common{Format: defaultFormat(method)}}
}

func defaultFormat(method api.Method) report.Format {
	if method.Formats[0] == report.Bytes {
		return report.Bytes
	}
	return report.JSON
}

func (c *call) options() (all []option) {
	for _, holder := range []reflect.Value{reflect.ValueOf(c.request).Elem(), reflect.ValueOf(&c.common).Elem()} {
		for _, field := range reflect.VisibleFields(holder.Type()) {
			// A field without help is only for the page.
			if !field.Anonymous && field.Tag.Get("help") != "" {
				name := cmp.Or(field.Tag.Get("name"), dashed(field.Name))
				all = append(all, option{name, field.Tag, holder.FieldByIndex(field.Index)})
			}
		}
	}
	return all
}

// dashed turns MinSize into min-size.
func dashed(name string) string {
	var b strings.Builder
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) && unicode.IsLower(rune(name[i-1])) {
			b.WriteByte('-')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}

func (o option) isList() bool { return o.value.Kind() == reflect.Slice }

// isFile reports whether the option is a part of the form, and not a query parameter.
func (o option) isFile() bool {
	return o.value.Type() == reflect.TypeFor[program.InputNumber]() || o.value.Type() == reflect.TypeFor[[]program.InputNumber]()
}

// isRequired holds for a list of arguments too, since there is no standard input to stand in for it.
func (o option) isRequired() bool {
	_, isArgument := o.tag.Lookup("arg")
	_, isOptional := o.tag.Lookup("optional")
	return isArgument && (!isOptional || o.isList())
}

func parseQuery(route api.Method, query string) (*call, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, fmt.Errorf("the query cannot be read: %w", err)
	}
	method, err := takeVariant(route, values)
	if err != nil {
		return nil, err
	}
	c := newCall(method)
	options := c.options()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		at := slices.IndexFunc(options, func(o option) bool { return o.name == name })
		if at < 0 {
			return nil, fmt.Errorf("%s has no option %q; it has %s", route.Name, name, names(options, method.Variants))
		}
		if err := options[at].setAll(values[name]); err != nil {
			return nil, err
		}
	}
	for _, o := range options {
		if o.isRequired() && o.value.IsZero() {
			return nil, fmt.Errorf("%s needs the option %q", route.Name, o.name)
		}
		if o.name == "limit" && !values.Has(o.name) && c.Format == report.JSON {
			o.value.SetUint(pageRows)
		}
	}
	if !slices.Contains(method.Formats, c.Format) {
		return nil, fmt.Errorf("%s has no format %q; it has %v", route.Name, c.Format, method.Formats)
	}
	return c, nil
}

// takeVariant returns the method that a flag chooses, and removes such flags from values.
func takeVariant(route api.Method, values url.Values) (api.Method, error) {
	chosen, flag := route, ""
	for _, variant := range route.Variants {
		var set bool
		if err := (option{name: variant.Flag, value: reflect.ValueOf(&set).Elem()}).setAll(values[variant.Flag]); err != nil {
			return route, err
		}
		values.Del(variant.Flag)
		if set && flag != "" {
			return route, fmt.Errorf("%s and %s cannot be used together", flag, variant.Flag)
		} else if set {
			chosen, flag = *api.Find(variant.Method), variant.Flag
		}
	}
	return chosen, nil
}

func names(options []option, variants []api.Variant) string {
	var all []string
	for _, o := range options {
		all = append(all, o.name)
	}
	for _, variant := range variants {
		all = append(all, variant.Flag)
	}
	return strings.Join(all, ", ")
}

func (o option) setAll(texts []string) error {
	if o.isFile() {
		return fmt.Errorf("%s is a file: send it as the part %q of a multipart form", o.name, o.name)
	}
	if !o.isList() && len(texts) > 1 {
		return fmt.Errorf("%s is given %d times, and takes one value", o.name, len(texts))
	}
	if o.isList() && o.tag.Get("sep") != "none" {
		texts = strings.Split(strings.Join(texts, ","), ",")
	}
	for _, text := range texts {
		target := o.value
		if o.isList() {
			target.Set(reflect.Append(target, reflect.Zero(target.Type().Elem())))
			target = target.Index(target.Len() - 1)
		}
		if wanted := set(target, o.restorePlus(text)); wanted != "" {
			return fmt.Errorf("%s must be %s, not %q", o.name, wanted, text)
		}
	}
	return nil
}

// restorePlus mends a SECTION+OFFSET that was typed into a URL, where "+" means a space.
func (o option) restorePlus(text string) string {
	if o.name == "address" || o.name == "die" {
		return strings.ReplaceAll(strings.TrimSpace(text), " ", "+")
	}
	return strings.NewReplacer(" 0x", "+0x", " 0X", "+0X").Replace(text)
}

// set returns what the text should have been, if it is not that.
func set(target reflect.Value, text string) (wanted string) {
	switch {
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return set(target.Elem(), text)
	case target.Kind() == reflect.Bool:
		// A flag's name alone sets it, as on the command line.
		on, err := strconv.ParseBool(cmp.Or(text, "true"))
		if err != nil {
			return "true or false"
		}
		target.SetBool(on)
	case target.CanInt() || target.CanUint():
		n, err := strconv.ParseUint(text, 0, 63)
		if err != nil {
			return "a whole number, 0 or more"
		}
		target.Set(reflect.ValueOf(n).Convert(target.Type()))
	default:
		target.SetString(text)
	}
	return ""
}
