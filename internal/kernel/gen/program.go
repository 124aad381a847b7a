package main

import (
	"fmt"
	"log"
	"slices"
)

type class int

const (
	integerClass class = iota
	vectorClass
	maskClass
)

// register is virtual until its program is finished, when it gets a number.
type register struct {
	class       class
	double      bool // the lanes are float64
	scalar      bool // only the first lane is set; see machine.factor
	first, last int  // the steps between which it is in use, counted from 1
	number      int
}

func newInteger() *register { return &register{class: integerClass} }

func newVector(double bool) *register { return &register{class: vectorClass, double: double} }

// address is base + index·scale + offset, or the slot of a parameter or result.
type address struct {
	base, index   *register
	scale, offset int
	slot          string
}

func (a address) plus(bytes int) address {
	a.offset += bytes
	return a
}

type label string

// program records one function's instructions and gives their registers numbers,
// by linear scan. Nothing is spilled: a kernel that needs too many registers fails.
type program struct {
	name      string
	steps     []func()
	registers []*register
	places    map[label]int
	labels    int
}

// record adds one instruction, to be written by emit once its operands have numbers.
func (p *program) record(emit func(), operands ...any) {
	p.steps = append(p.steps, emit)
	for _, operand := range operands {
		switch o := operand.(type) {
		case *register:
			p.use(o)
		case view:
			p.use(o.register)
		case address:
			p.use(o.base)
			p.use(o.index)
		case label:
			p.closeLoop(o)
		}
	}
}

func (p *program) use(r *register) {
	if r == nil {
		return
	}
	if r.first == 0 {
		r.first = len(p.steps)
		p.registers = append(p.registers, r)
	}
	r.last = len(p.steps)
}

// closeLoop keeps whatever a loop reads from outside alive until its backward jump.
func (p *program) closeLoop(target label) {
	start, backward := p.places[target]
	for _, r := range p.registers {
		if backward && r.first < start && r.last >= start {
			r.last = len(p.steps)
		}
	}
}

func (p *program) newLabel(purpose string) label {
	p.labels++
	return label(fmt.Sprint(purpose, p.labels))
}

func (p *program) recordLabel(l label, emit func()) {
	p.record(emit)
	p.places[l] = len(p.steps)
}

func (p *program) start(name string) { *p = program{name: name, places: map[label]int{}} }

// finish numbers the registers, given how many each class has, and emits the steps.
func (p *program) finish(available map[class]int) {
	holders := map[class][]*register{}
	for c, count := range available {
		holders[c] = make([]*register, count)
	}
	for _, r := range p.registers {
		r.number = slices.IndexFunc(holders[r.class], func(held *register) bool {
			return held == nil || held.last <= r.first && held.first < r.first
		})
		if r.number < 0 {
			log.Fatalf("%s needs too many registers", p.name)
		}
		holders[r.class][r.number] = r
	}
	for _, emit := range p.steps {
		emit()
	}
}

// pool is the read-only data of one assembly file, in 4-byte words.
type pool []uint32

// offset returns where words lie in the pool, in bytes, adding them if need be.
func (p *pool) offset(words []uint32) int {
	for at := 0; at+len(words) <= len(*p); at++ {
		if slices.Equal((*p)[at:at+len(words)], words) {
			return 4 * at
		}
	}
	*p = append(*p, words...)
	return 4 * (len(*p) - len(words))
}

func (p pool) text() (text string) {
	for i, word := range p {
		text += fmt.Sprintf("DATA constants<>+%d(SB)/4, $0x%08x\n", 4*i, word)
	}
	return "\n" + text + fmt.Sprintf("GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", 4*len(p))
}
