//go:build ignore

package fields

type Node struct {
	next *Node
	rows [2]*[3]int16
}

var First Node
