package main

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"
)

// neon is the back end for arm64. Go's assembler lacks most floating-point
// vector instructions, so vector arithmetic is written as encoded words.
type neon struct {
	program
	constants pool
	out       strings.Builder
}

// R0 to R17 are allocated. R18 belongs to the platform.
const (
	neonIntegers = 18
	neonPool     = "R19"
)

func (n *neon) traits() traits { return traits{words: 4, vectors: 32, newtonSteps: 2} }

func (n *neon) begin(name string, frame *gotypes.Signature) {
	n.start(name)
	fmt.Fprintf(&n.out, "\n// func %s%s\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", name, frame, name, frame.Bytes())
	n.emit("MOVD $constants<>(SB), " + neonPool)
}

func (n *neon) end() {
	n.emit("RET")
	n.finish(map[class]int{integerClass: neonIntegers, vectorClass: n.traits().vectors})
}

func (n *neon) text() string {
	return "#include \"textflag.h\"\n" + n.out.String() + n.constants.text()
}

// emit records a line for Go's assembler. A vector register is printed as its bare number.
func (n *neon) emit(format string, operands ...any) {
	n.record(func() {
		var printed []any
		for _, o := range operands {
			printed = append(printed, neonOperand(o))
		}
		fmt.Fprintf(&n.out, "\t"+format+"\n", printed...)
	}, operands...)
}

func neonOperand(o any) string {
	switch o := o.(type) {
	case *register:
		if o.class == integerClass {
			return fmt.Sprint("R", o.number)
		}
		return fmt.Sprint(o.number)
	case address:
		switch {
		case o.slot != "":
			return fmt.Sprintf("%s+%d(FP)", o.slot, o.offset)
		case o.index == nil:
			return fmt.Sprintf("%d(R%d)", o.offset, o.base.number)
		case o.scale == 1:
			return fmt.Sprintf("(R%d)(R%d)", o.base.number, o.index.number)
		}
		return fmt.Sprintf("(R%d)(R%d<<%d)", o.base.number, o.index.number, log2(o.scale))
	case int:
		return fmt.Sprint("$", o)
	}
	return fmt.Sprint(o)
}

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

// word records an encoded instruction, whose registers go in the fields Rd, Rn and Rm.
func (n *neon) word(encoding uint32, comment string, registers ...*register) {
	var operands []any
	for _, r := range registers {
		operands = append(operands, r)
	}
	n.record(func() {
		var numbers []any
		for i, r := range registers {
			encoding |= uint32(r.number) << []int{0, 5, 16}[i]
			numbers = append(numbers, r.number)
		}
		fmt.Fprintf(&n.out, "\tWORD $0x%08x // %s\n", encoding, fmt.Sprintf(comment, numbers...))
	}, operands...)
}

func (n *neon) vector(op vectorOp, registers ...*register) {
	if strings.HasSuffix(op.arm, "%s") {
		lanes := "4s"
		if registers[0].double {
			lanes, op.encoding = "2d", op.encoding|1<<22
		}
		op.arm = fmt.Sprintf(op.arm, lanes)
	}
	n.word(op.encoding, op.arm+" v%d"+strings.Repeat(", v%d", len(registers)-1), registers...)
}

// withoutIndex adds a's index to its base, in a new register.
func (n *neon) withoutIndex(a address) address {
	if a.index == nil {
		return a
	}
	sum := newInteger()
	n.emit(fmt.Sprintf("ADD %%s<<%d, %%s, %%s", log2(a.scale)), a.index, a.base, sum)
	return address{base: sum, offset: a.offset}
}

// reachable returns a in a form that a load or store of so many words accepts.
func (n *neon) reachable(a address, words int) address {
	if words < 4 && a.offset == 0 && (a.scale == 1 || a.scale == 4*words) {
		return a
	}
	return n.withoutIndex(a)
}

func (n *neon) pointerTo(a address) *register {
	a, pointer := n.withoutIndex(a), newInteger()
	n.emit("ADD %s, %s, %s", a.offset, a.base, pointer)
	return pointer
}

func (n *neon) integer(op integerOp, dst *register, src any) {
	if a, ok := src.(address); ok {
		src = n.reachable(a, 2)
	}
	n.emit(op.arm+" %s, %s", src, dst)
}

func (n *neon) table(dst *register, words []uint32) {
	n.emit("ADD %s, "+neonPool+", %s", n.constants.offset(words), dst)
}

func (n *neon) extractPair(dst, src *register) { n.emit("VMOV V%s.D[0], %s", src, dst) }

func (n *neon) setFlag(result address, value bool) {
	flag := newInteger()
	n.integer(move, flag, map[bool]int{true: 1}[value])
	n.emit("MOVB %s, %s", flag, result)
}

func (n *neon) place(l label) { n.recordLabel(l, func() { fmt.Fprintf(&n.out, "%s:\n", l) }) }

func (n *neon) jump(to label) { n.emit("B %s", to) }

func (n *neon) jumpIf(a *register, c condition, b any, to label) {
	n.emit("CMP %s, %s", b, a)
	n.emit(c.arm+" %s", to)
}

func (n *neon) jumpIfAll(mask *register, to label) {
	least, flag := newVector(false), newInteger()
	n.word(0x6eb1a800, "uminv.4s s%d, v%d", least, mask)
	n.emit("FMOVS F%s, %s", least, flag)
	n.emit("CBNZW %s, %s", flag, to)
}

func (n *neon) countDown(counter *register, to label) {
	n.integer(minus, counter, 1)
	n.emit("CBNZ %s, %s", counter, to)
}

func (n *neon) firstWords(count *register, limit int) part { return part{words: limit, count: count} }

var neonMoves = map[int]string{1: "FMOVS", 2: "FMOVD", 4: "FMOVQ"}

func (n *neon) load(dst *register, from address, p part) {
	if p.count == nil {
		n.emit(neonMoves[p.words]+" %s, F%s", n.reachable(from, p.words), dst)
		return
	}
	n.load(dst, from, part{words: 1})
	for lane := 1; lane < p.words-1; lane++ {
		skip := n.newLabel("skip")
		n.jumpIf(p.count, notAbove, lane, skip)
		n.emit(fmt.Sprintf("VLD1 (%%s), V%%s.S[%d]", lane), n.pointerTo(from.plus(4*lane)), dst)
		n.place(skip)
	}
}

func (n *neon) store(to address, src *register, p part) {
	if p.count == nil {
		n.emit(neonMoves[p.words]+" F%s, %s", src, n.reachable(to, p.words))
	} else {
		storeInPieces(n, n.pointerTo(to), src, p)
	}
}

func (n *neon) loadQuad(dst *register, _ int, from address) { n.load(dst, from, part{words: 4}) }

func (n *neon) loadBytes(dst *register, from address) {
	n.load(dst, from, part{words: 1})
	n.word(0x2f08a400, "uxtl v%d.8h, v%d.8b", dst, dst)
	n.word(0x2f10a400, "uxtl v%d.4s, v%d.4h", dst, dst)
}

func (n *neon) storeBytes(to address, src *register) {
	packed := newVector(false)
	n.word(0x0e612800, "xtn v%d.4h, v%d.4s", packed, src)
	n.word(0x0e212800, "xtn v%d.8b, v%d.8h", packed, packed)
	n.store(to, packed, part{words: 1})
}

func (n *neon) broadcast(dst *register, from address) {
	if dst.double {
		n.load(dst, from, part{words: 2})
		n.emit("VDUP V%s.D[0], V%s.D2", dst, dst)
	} else {
		n.load(dst, from, part{words: 1})
		n.emit("VDUP V%s.S[0], V%s.S4", dst, dst)
	}
}

func (n *neon) factor(dst *register, from address) {
	dst.scalar = true
	n.load(dst, from, part{words: 1})
}

func (n *neon) fill(dst *register, words []uint32) {
	offset := n.constants.offset(slices.Repeat(words, 4/len(words)))
	n.emit(fmt.Sprintf("FMOVQ %d(%s), F%%s", offset, neonPool), dst)
}

func (n *neon) copy(dst, src *register) { n.vector(opOr, dst, src, src) }

func (n *neon) unary(op vectorOp, dst, a *register) { n.vector(op, dst, a) }

func (n *neon) binary(op vectorOp, dst, a, b *register) {
	if op == opMulAdd && b.scalar {
		n.word(0x4f801000, "fmla.4s v%d, v%d, v%d[0]", dst, a, b)
	} else {
		n.vector(op, dst, a, b)
	}
}

func (n *neon) shift(dst, a *register, bits int) {
	if bits < 0 {
		n.word(0x4f000400|uint32(64+bits)<<16, "sshr.4s v%d, v%d, #"+strconv.Itoa(-bits), dst, a)
	} else {
		n.word(0x4f005400|uint32(32+bits)<<16, "shl.4s v%d, v%d, #"+strconv.Itoa(bits), dst, a)
	}
}

func (n *neon) fold(dst, a *register, words int) {
	n.emit("VEXT %s, V%s.B16, V%s.B16, V%s.B16", 4*words, a, a, dst)
}

func (n *neon) widen(dst *register, from address, p part) {
	n.load(dst, from, p)
	n.word(0x0e617800, "fcvtl v%d.2d, v%d.2s", dst, dst)
}

func (n *neon) narrow(dst *register, halves []*register) {
	n.word(0x0e616800, "fcvtn v%d.2s, v%d.2d", dst, halves[0])
	if len(halves) == 2 {
		n.word(0x4e616800, "fcvtn2 v%d.4s, v%d.2d", dst, halves[1])
	}
}

func (n *neon) compare(op comparison, a, b *register) *register {
	mask := newVector(a.double)
	n.vector(op.vectorOp, mask, a, b)
	return mask
}

func (n *neon) both(a, b *register) *register {
	mask := newVector(a.double)
	n.vector(opAnd, mask, a, b)
	return mask
}

func (n *neon) choose(dst, mask, yes, no *register) {
	if dst == no {
		n.word(0x6ea01c00, "bit.16b v%d, v%d, v%d", dst, yes, mask)
		return
	}
	if dst != yes {
		n.copy(dst, yes)
	}
	n.word(0x6ee01c00, "bif.16b v%d, v%d, v%d", dst, no, mask)
}

func (n *neon) keep(dst, mask, a *register) { n.vector(opAnd, dst, a, mask) }
