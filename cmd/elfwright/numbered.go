package main

import (
	"reflect"

	"github.com/alecthomas/kong"

	"github.com/elfwright/elfwright/core/program"
)

// pathsAsInputNumbers makes kong take a path for each program.InputNumber in a request.
func (c *console) pathsAsInputNumbers() kong.Option {
	decode := func(ctx *kong.DecodeContext, field reflect.Value) error {
		var path string
		err := ctx.Scan.PopValueInto("path", &path)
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
