package main

import (
	"log"
	"reflect"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is the back end for AVX2 and AVX-512. avo checks each instruction's form
// and prints the file.
type x86 struct {
	program
	constants  pool
	avo        *build.Context
	avx512     bool
	extensions []string // all that the code may use; cpu_amd64.go tests for the same
}

func newAVX2() *x86 {
	return &x86{avo: build.NewContext(), extensions: []string{"AVX", "AVX2", "FMA3"}}
}

func newAVX512() *x86 {
	return &x86{avo: build.NewContext(), avx512: true, extensions: []string{"AVX", "AVX512F", "AVX512DQ", "AVX512VL"}}
}

var x86Integers = []reg.Register{
	reg.RAX, reg.RCX, reg.RDX, reg.RBX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14,
}

// view is the XMM, YMM or ZMM register that holds a vector's first words.
type view struct {
	*register
	words int
}

func (x *x86) traits() traits {
	if x.avx512 {
		return traits{words: 16, vectors: 32, newtonSteps: 1}
	}
	return traits{words: 8, vectors: 16, newtonSteps: 1}
}

func (x *x86) begin(name string, frame *gotypes.Signature) {
	x.start(name)
	x.avo.Function(name)
	x.avo.Attributes(attr.NOSPLIT)
	x.avo.Signature(frame)
}

func (x *x86) end() {
	x.emit("VZEROUPPER")
	x.emit("RET")
	x.finish(map[class]int{integerClass: len(x86Integers), vectorClass: x.traits().vectors, maskClass: 7})
}

func (x *x86) text() string {
	file := must(x.avo.Result())
	check(pass.Compile.Execute(file))
	for _, f := range file.Functions() {
		for _, extension := range f.ISA {
			if !slices.Contains(x.extensions, extension) {
				log.Fatalf("%s uses %s, which is not tested for at run time", f.Name, extension)
			}
		}
	}
	text := string(must(printer.NewGoAsm(printer.Config{}).Print(file)))
	return text[strings.Index(text, "#include"):] + x.constants.text()
}

// emit records an instruction, with its operands in the order of Go's assembler.
func (x *x86) emit(opcode string, operands ...any) {
	x.record(func() {
		var arguments []reflect.Value
		for _, o := range operands {
			arguments = append(arguments, reflect.ValueOf(x.operand(o)))
		}
		reflect.ValueOf(x.avo).MethodByName(opcode).Call(arguments)
	}, operands...)
}

func (x *x86) operand(o any) operand.Op {
	switch o := o.(type) {
	case *register:
		switch o.class {
		case integerClass:
			return x86Integers[o.number]
		case maskClass:
			return reg.Opmask.Lookup(reg.Index(o.number+1), reg.S64) // K0 cannot mask
		}
		return x.operand(view{o, x.traits().words})
	case view:
		size := map[int]reg.Spec{4: reg.S128, 8: reg.S256, 16: reg.S512}[max(o.words, 4)]
		return reg.Vector.Lookup(reg.Index(o.number), size)
	case address:
		if o.slot != "" {
			return operand.NewParamAddr(o.slot, o.offset)
		}
		memory := operand.Mem{Base: x86Integers[o.base.number], Disp: o.offset}
		if o.index != nil {
			memory = memory.Idx(x86Integers[o.index.number], uint8(o.scale))
		}
		return memory
	case label:
		return operand.LabelRef(o)
	case int:
		return operand.I32(o)
	case uint8:
		return operand.U8(o)
	}
	return o.(operand.Op)
}

// pick returns the opcode for this machine's width.
func (x *x86) pick(avx2, avx512 string) string {
	if x.avx512 {
		return avx512
	}
	return avx2
}

// precise completes an opcode with the precision of r.
func precise(opcode string, r *register) string {
	if r.double {
		return opcode + "D"
	}
	return opcode + "S"
}

func (x *x86) pooled(words []uint32) operand.Mem {
	return operand.NewDataAddr(operand.NewStaticSymbol("constants"), x.constants.offset(words))
}

func (x *x86) integer(op integerOp, dst *register, src any) {
	if op == shiftLeft {
		src = uint8(src.(int))
	}
	x.emit(op.x86, src, dst)
}

func (x *x86) table(dst *register, words []uint32) { x.emit("LEAQ", x.pooled(words), dst) }

func (x *x86) extractPair(dst, src *register) { x.emit("VMOVQ", view{src, 4}, dst) }

func (x *x86) setFlag(result address, value bool) {
	x.emit("MOVB", map[bool]uint8{true: 1}[value], result)
}

func (x *x86) place(l label) { x.recordLabel(l, func() { x.avo.Label(string(l)) }) }

func (x *x86) jump(to label) { x.emit("JMP", to) }

func (x *x86) jumpIf(a *register, c condition, b any, to label) {
	x.emit("CMPQ", a, b)
	x.emit(c.x86, to)
}

func (x *x86) jumpIfAll(mask *register, to label) {
	if x.avx512 {
		x.emit(map[bool]string{false: "KORTESTW", true: "KORTESTB"}[mask.double], mask, mask)
	} else {
		x.emit("VTESTPS", x.pooled(slices.Repeat([]uint32{allOnes}, 8)), mask)
	}
	x.emit("JCS", to)
}

func (x *x86) countDown(counter *register, to label) {
	x.emit("DECQ", counter)
	x.emit("JNE", to)
}
