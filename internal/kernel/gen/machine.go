package main

import "github.com/mmcloughlin/avo/gotypes"

// machine is all that a back end provides. Destinations come first. Sizes are in
// words of 4 bytes, so a float64 lane counts as two.
type machine interface {
	begin(name string, frame *gotypes.Signature)
	end()
	text() string
	traits() traits

	// integer does dst op= src, where src is a register or an int; move also takes an address.
	integer(op integerOp, dst *register, src any)
	// table points dst at read-only words.
	table(dst *register, words []uint32)
	// extractPair copies the first two words of a vector into an integer register.
	extractPair(dst, src *register)
	setFlag(result address, value bool)

	newLabel(purpose string) label
	place(l label)
	jump(to label)
	jumpIf(a *register, c condition, b any, to label)
	jumpIfAll(mask *register, to label)
	// countDown subtracts 1 from counter and jumps unless that gives 0.
	countDown(counter *register, to label)

	// firstWords prepares to move count words, where 0 < count < limit ≤ a vector.
	firstWords(count *register, limit int) part
	// load zeroes the words beyond p, and store leaves them alone.
	load(dst *register, from address, p part)
	store(to address, src *register, p part)
	// loadQuad fills the given group of four words. Group 0 comes first.
	loadQuad(dst *register, group int, from address)
	// loadBytes gives each word one byte, as an integer.
	loadBytes(dst *register, from address)
	// storeBytes is its inverse, for words from 0 to 255.
	storeBytes(to address, src *register)
	broadcast(dst *register, from address)
	// factor loads a float32 that serves only as the second factor of opMulAdd.
	factor(dst *register, from address)
	// fill repeats one or two words across dst.
	fill(dst *register, words []uint32)

	copy(dst, src *register)
	unary(op vectorOp, dst, a *register)
	binary(op vectorOp, dst, a, b *register)
	// shift moves each word's bits left, or right with their sign when bits is negative.
	shift(dst, a *register, bits int)
	// fold moves words [n, 2n) to [0, n), and leaves the rest of dst unspecified.
	fold(dst, a *register, n int)
	// widen loads p, at most half a vector of float32, as float64.
	widen(dst *register, from address, p part)
	// narrow joins one or two vectors of float64 into one of float32, padded with zeros.
	narrow(dst *register, halves []*register)

	// compare is false where a lane is NaN.
	compare(op comparison, a, b *register) (mask *register)
	both(a, b *register) (mask *register)
	choose(dst, mask, yes, no *register)
	// keep gives a where mask is set and 0 elsewhere.
	keep(dst, mask, a *register)
}

type traits struct {
	words       int // in a vector
	vectors     int // registers
	newtonSteps int // that bring opRsqrt to nearly full precision
}

// part is the start of a vector: a fixed power of two of words, or, when count is
// set, fewer than that.
type part struct {
	words       int
	count, mask *register
}

type integerOp struct{ x86, arm string }

var (
	move      = integerOp{"MOVQ", "MOVD"}
	plus      = integerOp{"ADDQ", "ADD"}
	minus     = integerOp{"SUBQ", "SUB"}
	times     = integerOp{"IMULQ", "MUL"} // by a register only
	masked    = integerOp{"ANDQ", "AND"}
	shiftLeft = integerOp{"SHLQ", "LSL"}
)

type condition struct{ x86, arm string }

var (
	below    = condition{"JLT", "BLT"}
	notAbove = condition{"JLE", "BLE"}
	same     = condition{"JEQ", "BEQ"}
	differs  = condition{"JNE", "BNE"}
)

// vectorOp names one instruction on each architecture. In x86, a final P takes
// S or D for the precision. In arm, %s takes the arrangement of the lanes.
type vectorOp struct {
	x86, arm string
	encoding uint32 // for float32 lanes
}

var (
	opAdd    = vectorOp{"VADDP", "fadd.%s", 0x4e20d400}
	opSub    = vectorOp{"VSUBP", "fsub.%s", 0x4ea0d400}
	opMul    = vectorOp{"VMULP", "fmul.%s", 0x6e20dc00}
	opDiv    = vectorOp{"VDIVP", "fdiv.%s", 0x6e20fc00}
	opMulAdd = vectorOp{"VFMADD231P", "fmla.%s", 0x4e20cc00}  // dst += a·b
	opMulSub = vectorOp{"VFNMADD231P", "fmls.%s", 0x4ea0cc00} // dst −= a·b

	// A NaN in b gives NaN.
	opMin = vectorOp{"VMINP", "fmin.%s", 0x4ea0f400}
	opMax = vectorOp{"VMAXP", "fmax.%s", 0x4e20f400}
	// A quiet NaN in a gives b.
	opMinNumber = vectorOp{"VMINP", "fminnm.%s", 0x4ea0c400}
	opMaxNumber = vectorOp{"VMAXP", "fmaxnm.%s", 0x4e20c400}

	opAnd    = vectorOp{"VANDP", "and.16b", 0x4e201c00}
	opOr     = vectorOp{"VORP", "orr.16b", 0x4ea01c00}
	opXor    = vectorOp{"VXORP", "eor.16b", 0x6e201c00}
	opSubInt = vectorOp{"VPSUBD", "sub.4s", 0x6ea08400}

	// Within each group of four words, alternate the words, or pairs, of a and b.
	opZipLow       = vectorOp{"VUNPCKLPS", "zip1.4s", 0x4e803800}
	opZipHigh      = vectorOp{"VUNPCKHPS", "zip2.4s", 0x4e807800}
	opZipLowPairs  = vectorOp{"VUNPCKLPD", "zip1.2d", 0x4ec03800}
	opZipHighPairs = vectorOp{"VUNPCKHPD", "zip2.2d", 0x4ec07800}

	opToFloat = vectorOp{"VCVTDQ2PS", "scvtf.4s", 0x4e21d800}
	opToInt   = vectorOp{"VCVTTPS2DQ", "fcvtzs.4s", 0x4ea1b800}
	opRsqrt   = vectorOp{"VRSQRTPS", "frsqrte.4s", 0x6ea1d800} // an estimate
)

type comparison struct {
	vectorOp
	predicate uint8
}

var (
	equal   = comparison{vectorOp{"VCMPP", "fcmeq.%s", 0x4e20e400}, 0x00}
	atLeast = comparison{vectorOp{"VCMPP", "fcmge.%s", 0x6e20e400}, 0x1d}
	greater = comparison{vectorOp{"VCMPP", "fcmgt.%s", 0x6ea0e400}, 0x1e}
)

// ifCountHas runs body when the count of p has the given bit.
func ifCountHas(m machine, p part, bit int, body func()) {
	test, skip := newInteger(), m.newLabel("skip")
	m.integer(move, test, p.count)
	m.integer(masked, test, bit)
	m.jumpIf(test, same, 0, skip)
	body()
	m.place(skip)
}

// storeInPieces stores a counted part as powers of two, for machines whose masked
// stores are slow or absent. It changes the register to.
func storeInPieces(m machine, to, src *register, p part) {
	rest := newVector(false)
	m.copy(rest, src)
	for words := p.words / 2; words >= 1; words /= 2 {
		ifCountHas(m, p, words, func() {
			m.store(address{base: to}, rest, part{words: words})
			if words > 1 {
				m.fold(rest, rest, words)
				m.integer(plus, to, 4*words)
			}
		})
	}
}

// loadSliding loads a vector whose first count words are before and whose others are after.
func loadSliding(m machine, count *register, before, after uint32) *register {
	words := m.traits().words
	table := make([]uint32, 2*words)
	for i := range words {
		table[i], table[words+i] = before, after
	}
	start, back, dst := newInteger(), newInteger(), newVector(false)
	m.table(start, table)
	m.integer(move, back, words)
	m.integer(minus, back, count)
	m.load(dst, address{base: start, index: back, scale: 4}, part{words: words})
	return dst
}
