// Command control is resumed in each way that Go's runtime has, at several depths of loops, and prints what it computes.
package main

import (
	"iter"
	"os"
	"runtime"
	"strconv"
)

func show(name string, value int) { os.Stdout.WriteString(name + " " + strconv.Itoa(value) + "\n") }

//go:noinline
func yield(n int) int {
	runtime.Gosched()
	return n%7 + 1
}

// nested is suspended in three levels of loops, in two loops side by side, and in a loop's condition.
func nested() (sum int) {
outer:
	for i := range 9 {
		sum += yield(i)
		for j := 0; j < yield(i+3); j++ {
			for k := range 4 {
				if sum = sum*3%1000003 + yield(k); sum%11 == 0 {
					continue outer
				}
			}
			for k := range 30 {
				sum += k * j
			}
			if sum += yield(j); sum%97 == 0 {
				break
			}
		}
		for j := range i {
			sum ^= yield(sum + j)
		}
	}
	return sum
}

// deep grows the stack from inside a loop.
func deep(n int) (sum int) {
	var room [40]int
	for i := range 2 {
		if room[n%40] = n; n > 0 && i == 1 {
			sum += deep(n-1) + room[n%40]
		}
	}
	return sum
}

//go:noinline
func fail(kind int, list []int, pointer *int) int {
	switch kind {
	case 0:
		return list[len(list)]
	case 1:
		return *pointer
	case 2:
		return 1 / len(list)
	case 3:
		return any(list).(int)
	case 4:
		return len(make([]int, -1-len(list)))
	}
	panic(kind)
}

func recoverOnce(kind int) (result int) {
	defer func() {
		if recover() != nil {
			result = yield(kind)
		}
	}()
	return fail(kind, nil, nil)
}

// recoverInLoop cannot have its deferred calls compiled in line.
func recoverInLoop(kind int) (result int) {
	for i := range 3 {
		defer func() {
			if result += i; recover() != nil {
				result += 100
			}
		}()
		if yield(i) == 2 {
			fail(kind, nil, nil)
		}
	}
	return -1
}

// twoEntries has a loop that is not natural.
func twoEntries(n int) (steps int) {
	if n%2 == 1 {
		goto odd
	}
even:
	steps += yield(n)
odd:
	if n, steps = n-1, steps*2; n > 0 {
		goto even
	}
	return steps
}

func squares(yield func(int) bool) {
	for i := 0; yield(i * i); i++ {
	}
}

// collected makes enough garbage for collections, while a coroutine is suspended in its loop.
func collected() (sum int) {
	next, stop := iter.Pull(squares)
	defer stop()
	kept := map[int][]byte{}
	for i := range 3000 {
		square, _ := next()
		sum += len(kept[square%50])
		kept[square%50] = make([]byte, 8000+i)
	}
	return sum
}

//go:noinline
func assign[T any](to, from *T) { *to = *from }

//go:noinline
func zero[T any](to *T) { *to = *new(T) }

// moved copies and clears arrays whose sizes are no multiple of a word, and which overlap.
func moved() (hash int) {
	bytes := make([]byte, 400)
	for i := range bytes {
		bytes[i] = byte(i + 1)
	}
	assign((*[21]byte)(bytes[3:]), (*[21]byte)(bytes))
	assign((*[128]byte)(bytes[30:]), (*[128]byte)(bytes[200:]))
	zero((*[43]byte)(bytes[170:]))
	zero((*[129]byte)(bytes[250:]))
	for _, b := range bytes {
		hash = (hash*31 + int(b)) % 1000003
	}
	return hash
}

func main() {
	show("nested", nested())
	show("deep", deep(3000))
	for kind := range 6 {
		show("recovered once", recoverOnce(kind))
		show("recovered in a loop", recoverInLoop(kind))
		show("two entries", twoEntries(kind))
	}
	show("collected", collected())
	show("moved", moved())
}
