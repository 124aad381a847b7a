package main

import (
	"go/types"

	"github.com/mmcloughlin/avo/gotypes"
)

// coder is what a kernel is written against: a machine, with parameters by name,
// loops, and arithmetic that returns its result in a new register.
type coder struct {
	machine
	function
}

func (k *coder) words() int { return k.traits().words }

func (k *coder) whole() part { return part{words: k.words()} }

func slot(c gotypes.Component) address {
	memory := must(c.Resolve()).Addr
	return address{slot: memory.Symbol.Name, offset: memory.Disp}
}

func (k *coder) parameter(name string) gotypes.Component { return k.frame.Params().Lookup(name) }

func (k *coder) result() address { return slot(k.frame.Results().At(0)) }

// number returns a new register holding a register, an int or what is at an address.
func (k *coder) number(src any) *register {
	dst := newInteger()
	k.integer(move, dst, src)
	return dst
}

// compute returns a op b in a new register.
func (k *coder) compute(a any, op integerOp, b any) *register {
	dst := k.number(a)
	k.integer(op, dst, b)
	return dst
}

// argument loads an integer or pointer parameter.
func (k *coder) argument(name string) *register { return k.number(slot(k.parameter(name))) }

// length loads the length of a slice parameter.
func (k *coder) length(name string) *register { return k.number(slot(k.parameter(name).Len())) }

// scalar returns a floating-point parameter in every lane.
func (k *coder) scalar(name string) *register {
	dst := newVector(k.typeOf(name) == types.Typ[types.Float64])
	k.broadcast(dst, slot(k.parameter(name)))
	return dst
}

// field loads an int, or a slice's pointer, from the struct that a parameter points to.
func (k *coder) field(parameter, name string) *register {
	offset, _ := k.layout(parameter, name)
	return k.number(address{base: k.argument(parameter), offset: offset})
}

// array points at elements of a size in bytes. In a matrix it points at one row,
// and the next is stride bytes on.
type array struct {
	base, stride *register
	size         int
}

func elementSize(slice types.Type) int { return int(gotypes.Sizes.Sizeof(slice.(*types.Slice).Elem())) }

func (a array) at(index *register) address { return address{base: a.base, index: index, scale: a.size} }

func (k *coder) slice(name string) array {
	return array{base: k.number(slot(k.parameter(name).Base())), size: elementSize(k.typeOf(name))}
}

func (k *coder) sliceField(parameter, name string) array {
	_, t := k.layout(parameter, name)
	return array{base: k.field(parameter, name), size: elementSize(t)}
}

func (k *coder) matrix(name string) array {
	m := k.sliceField(name, "Data")
	m.stride = k.field(name, "Stride")
	k.integer(shiftLeft, m.stride, log2(m.size))
	return m
}

// repeat runs body count times, at least once, and uses count up.
func (k *coder) repeat(count *register, body func()) {
	top := k.newLabel("loop")
	k.place(top)
	body()
	k.countDown(count, top)
}

// unless runs body unless a c b holds.
func (k *coder) unless(a *register, c condition, b any, body func()) {
	skip := k.newLabel("skip")
	k.jumpIf(a, c, b, skip)
	body()
	k.place(skip)
}

// unlessAll runs body unless every lane of mask is set.
func (k *coder) unlessAll(mask *register, body func()) {
	skip := k.newLabel("skip")
	k.jumpIfAll(mask, skip)
	body()
	k.place(skip)
}

// returnAnyClear makes the result true if some lane of mask is clear.
func (k *coder) returnAnyClear(mask *register) {
	k.setFlag(k.result(), false)
	k.unlessAll(mask, func() { k.setFlag(k.result(), true) })
}

// steps runs body, and advances at by width, for as long as at + width ≤ end.
func (k *coder) steps(at, end *register, width int, body func()) {
	last := k.compute(end, minus, width)
	k.unless(last, below, at, func() {
		top := k.newLabel("loop")
		k.place(top)
		body()
		k.integer(plus, at, width)
		k.jumpIf(at, notAbove, last, top)
	})
}

// eachRow runs body for rows rows, at least one, moving the matrices down after each.
func (k *coder) eachRow(rows *register, matrices []array, body func()) {
	k.repeat(rows, func() {
		body()
		for _, m := range matrices {
			k.integer(plus, m.base, m.stride)
		}
	})
}

// span is the elements of a row that one step handles: single covers them when
// they take 4 bytes each, and doubles, a vector at a time, when they take 8.
type span struct {
	at      *register
	single  part
	doubles []part
}

// sweeper returns a function that covers count elements with whole vectors of
// float32, and then with what is left. With doubles, no span is too long for
// its float64 form: what is left is half a vector, and then less.
func (k *coder) sweeper(count *register, doubles bool) func(body func(span)) {
	if doubles {
		return k.sweeperOf(count, k.words(), k.words()/2)
	}
	return k.sweeperOf(count, k.words())
}

// sweeperOf is sweeper with the given falling widths.
func (k *coder) sweeperOf(count *register, widths ...int) func(body func(span)) {
	least, half := widths[len(widths)-1], k.words()/2
	rest := k.compute(count, masked, least-1)
	tail := span{single: k.firstWords(rest, least)}
	if least == half {
		tail.doubles = []part{k.firstWords(k.compute(rest, plus, rest), k.words())}
	}
	return func(body func(span)) {
		at := k.number(0)
		for _, width := range widths {
			wholes := []part{k.whole(), k.whole()}[:width/half]
			k.steps(at, count, width, func() { body(span{at, part{words: width}, wholes}) })
		}
		tail.at = at
		k.unless(rest, same, 0, func() { body(tail) })
	}
}

func (k *coder) read(from address, p part) *register {
	dst := newVector(false)
	k.load(dst, from, p)
	return dst
}

// readDoubles returns vector i of a span of a as float64, whichever type a holds.
func (k *coder) readDoubles(a array, s span, i int) *register {
	dst, half := newVector(true), k.words()/2
	from := a.at(s.at).plus(i * half * a.size)
	switch {
	case a.size == 8:
		k.load(dst, from, s.doubles[i])
	case s.single.count != nil:
		k.widen(dst, from, s.single)
	default:
		k.widen(dst, from, part{words: half})
	}
	return dst
}

// cell reads and writes one vector of each matrix parameter, by name.
type cell struct {
	get func(name string) *register
	put func(name string, v *register)
}

// eachVector runs body over the named matrices, which have one shape and whole
// vectors in each row. Body reads all it needs before it writes.
func (k *coder) eachVector(body func(cell), names ...string) {
	var all []array
	byName := map[string]array{}
	for _, name := range names {
		byName[name] = k.matrix(name)
		all = append(all, byName[name])
	}
	cols := k.field(names[0], "Cols")
	k.eachRow(k.field(names[0], "Rows"), all, func() {
		at, top := k.number(0), k.newLabel("loop")
		k.place(top)
		body(cell{
			get: func(name string) *register { return k.read(byName[name].at(at), k.whole()) },
			put: func(name string, v *register) { k.store(byName[name].at(at), v, k.whole()) },
		})
		k.integer(plus, at, k.words())
		k.jumpIf(at, below, cols, top)
	})
}
