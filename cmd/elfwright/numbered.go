package main

import (
	"reflect"

	"github.com/alecthomas/kong"

	"github.com/elfwright/elfwright/core/program"
)

// stringsAsBytes replaces kong's way of reading a string, which passes it through JSON and so spoils a path that is not UTF-8.
func stringsAsBytes() kong.Option {
	return kong.KindMapper(reflect.String, kong.MapperFunc(func(ctx *kong.DecodeContext, field reflect.Value) error {
		text, err := popArgument(ctx, "string")
		field.SetString(text)
		return err
	}))
}

func popArgument(ctx *kong.DecodeContext, kind string) (string, error) {
	token, err := ctx.Scan.PopValue(kind)
	return token.String(), err
}

// pathsAsInputNumbers makes kong take a path for each program.InputNumber in a request.
func (c *console) pathsAsInputNumbers() kong.Option {
	decode := func(ctx *kong.DecodeContext, field reflect.Value) error {
		path, err := popArgument(ctx, "path")
		field.SetInt(int64(c.number(path)))
		return err
	}
	return kong.TypeMapper(reflect.TypeFor[program.InputNumber](), kong.MapperFunc(decode))
}

// numbered opens the path that pathsAsInputNumbers gave a number to.
func (c *console) numbered(number program.InputNumber) (program.Input, error) {
	if number < 1 || int(number) > len(c.paths) {
		return program.Input{}, program.NoSuchInput(number)
	}
	return readInputOrDirectory(c.paths[number-1], c)
}
