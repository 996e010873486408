package main

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/schema"
)

type Tree struct {
	view.Page
	Address  view.Hex         `json:"address"`
	Parent   *Tree            `json:"parent"`
	Children []Tree           `json:"children,omitempty"`
	Counts   map[string]int   `json:"counts"`
	Leaves   view.List[Page]  `json:"leaves"`
	Paging   view.Page        `json:"paging,omitzero"`
	Point    [2]int           `json:"point"`
	Raw      []byte           `json:"raw,omitempty"`
	Large    uint64           `json:"large,string"`
	Inline   struct{ A bool } `json:"inline"`
	Ignored  int              `json:"-"`
	_        int
}

type Page struct{ Name string }

func TestDeclarationsFollowEncodingJSON(t *testing.T) {
	var types schema.Set
	types.Of(reflect.TypeFor[Tree]())
	want := `export interface Page {
  "Name": string;
}
export interface ListPage {
  "total": number;
  "offset": number;
  "rows": Page[];
  "problems"?: string[];
}
export interface Page_ {
  "offset"?: number;
  "limit"?: number;
}
export interface Tree {
  "offset"?: number;
  "limit"?: number;
  "address": string;
  "parent": Tree | null;
  "children"?: Tree[];
  "counts": Record<string, number> | null;
  "leaves": ListPage;
  "paging"?: Page_;
  "point": number[];
  "raw"?: string;
  "large": string;
  "inline": { "A": boolean; };
}
`
	if diff := cmp.Diff(want, strings.Join(declare(&types), "")); diff != "" {
		t.Error(diff)
	}
}
