package main

import "strings"

const allOnes = 1<<32 - 1

func (x *x86) firstWords(count *register, limit int) part {
	mask := loadSliding(x, count, allOnes, 0)
	if x.avx512 {
		lanes := mask
		mask = x.newMask(false)
		x.emit("VPMOVD2M", lanes, mask)
	}
	return part{limit, count, mask}
}

func (x *x86) newMask(double bool) *register {
	if x.avx512 {
		return &register{class: maskClass, double: double}
	}
	return newVector(double)
}

func x86Move(words int) string {
	switch words {
	case 1:
		return "VMOVSS"
	case 2:
		return "VMOVSD"
	}
	return "VMOVUPS"
}

func (x *x86) load(dst *register, from address, p part) {
	if p.count == nil {
		x.emit(x86Move(p.words), from, view{dst, p.words})
	} else {
		x.emit(x.pick("VMASKMOVPS", "VMOVUPS_Z"), from, p.mask, dst)
	}
}

func (x *x86) store(to address, src *register, p part) {
	switch {
	case p.count == nil:
		x.emit(x86Move(p.words), view{src, p.words}, to)
	case x.avx512:
		x.emit("VMOVUPS", src, p.mask, to)
	default:
		pointer := newInteger()
		x.emit("LEAQ", to, pointer)
		storeInPieces(x, pointer, src, p)
	}
}

func (x *x86) loadQuad(dst *register, group int, from address) {
	if group == 0 {
		x.load(dst, from, part{words: 4})
	} else {
		x.emit(x.pick("VINSERTF128", "VINSERTF32X4"), uint8(group), from, dst, dst)
	}
}

func (x *x86) loadBytes(dst *register, from address) { x.emit("VPMOVZXBD", from, dst) }

func (x *x86) storeBytes(to address, src *register) {
	if x.avx512 {
		x.emit("VPMOVDB", src, to)
		return
	}
	packed := view{newVector(false), 4}
	x.fold(packed.register, src, 4)
	x.emit("VPACKUSDW", packed, view{src, 4}, packed)
	x.emit("VPACKUSWB", packed, packed, packed)
	x.store(to, packed.register, part{words: 2})
}

func (x *x86) broadcast(dst *register, from address) {
	x.emit(precise("VBROADCASTS", dst), from, dst)
}

func (x *x86) factor(dst *register, from address) { x.broadcast(dst, from) }

func (x *x86) fill(dst *register, words []uint32) {
	x.emit(precise("VBROADCASTS", dst), x.pooled(words), dst)
}

func (x *x86) copy(dst, src *register) { x.emit("VMOVAPS", src, dst) }

func (x *x86) unary(op vectorOp, dst, a *register) {
	if op == opRsqrt {
		op.x86 = x.pick(op.x86, "VRSQRT14PS")
	}
	x.emit(op.x86, a, dst)
}

func (x *x86) binary(op vectorOp, dst, a, b *register) {
	if strings.HasSuffix(op.x86, "P") {
		op.x86 = precise(op.x86, dst)
	}
	x.emit(op.x86, b, a, dst)
}

func (x *x86) shift(dst, a *register, bits int) {
	if bits < 0 {
		x.emit("VPSRAD", uint8(-bits), a, dst)
	} else {
		x.emit("VPSLLD", uint8(bits), a, dst)
	}
}

func (x *x86) fold(dst, a *register, n int) {
	from, to := view{a, 2 * n}, view{dst, n}
	switch n {
	case 8:
		x.emit("VEXTRACTF64X4", uint8(1), from, to)
	case 4:
		x.emit(x.pick("VEXTRACTF128", "VEXTRACTF32X4"), uint8(1), from, to)
	case 2:
		x.emit("VUNPCKHPD", from, from, to)
	case 1:
		x.emit("VMOVSHDUP", from, to)
	}
}

func (x *x86) widen(dst *register, from address, p part) {
	if p.count == nil {
		x.emit("VCVTPS2PD", from, dst)
		return
	}
	x.load(dst, from, p)
	x.emit("VCVTPS2PD", view{dst, x.traits().words / 2}, dst)
}

func (x *x86) narrow(dst *register, halves []*register) {
	convert, half := x.pick("VCVTPD2PSY", "VCVTPD2PS"), x.traits().words/2
	x.emit(convert, halves[0], view{dst, half})
	if len(halves) == 2 {
		high := view{newVector(false), half}
		x.emit(convert, halves[1], high)
		x.emit(x.pick("VINSERTF128", "VINSERTF64X4"), uint8(1), high, dst, dst)
	}
}

func (x *x86) compare(op comparison, a, b *register) *register {
	mask := x.newMask(a.double)
	x.emit(precise(op.x86, a), op.predicate, b, a, mask)
	return mask
}

func (x *x86) both(a, b *register) *register {
	mask := x.newMask(a.double)
	x.emit(x.pick("VANDPS", "KANDW"), b, a, mask)
	return mask
}

func (x *x86) choose(dst, mask, yes, no *register) {
	if x.avx512 {
		x.emit(precise("VBLENDMP", dst), yes, no, mask, dst)
	} else {
		x.emit(precise("VBLENDVP", dst), mask, yes, no, dst)
	}
}

func (x *x86) keep(dst, mask, a *register) {
	if x.avx512 {
		x.emit(precise("VMOVAP", dst)+"_Z", a, mask, dst)
	} else {
		x.binary(opAnd, dst, a, mask)
	}
}
