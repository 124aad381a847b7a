package main

func transpose(k *coder) {
	src := k.matrix("src")
	crossLines(k, func(first, row *register) func() address {
		line := k.compute(first, times, src.stride)
		k.integer(plus, line, src.base)
		k.integer(minus, line, src.stride)
		return func() address {
			k.integer(plus, line, src.stride)
			return address{base: line, index: row, scale: 4}
		}
	})
}

func interleave(k *coder) {
	columns, skipped := k.slice("columns"), k.argument("skip")
	crossLines(k, func(first, row *register) func() address {
		header := address{base: k.compute(columns.size, times, first), offset: -columns.size}
		k.integer(plus, header.base, columns.base)
		index := k.compute(row, plus, skipped)
		return func() address {
			header = header.plus(columns.size)
			return address{base: k.number(header), index: index, scale: 4}
		}
	})
}

// crossLines turns lines of source values into the columns of dst, which is at
// least 4 by 4, four rows and up to a vector of columns at a time. lines returns
// a function that gives the place of a row in line first, then in the next line,
// and so on.
func crossLines(k *coder, lines func(first, row *register) func() address) {
	dst, rows, cols, done := k.matrix("dst"), k.field("dst", "Rows"), k.field("dst", "Cols"), k.newLabel("done")
	for width := k.words(); width >= 4; width /= 2 {
		k.unless(cols, below, width, func() {
			overlapping(k, cols, width, func(column *register) {
				overlapping(k, rows, 4, func(row *register) {
					next := lines(column, row)
					v := [4]*register{newVector(false), newVector(false), newVector(false), newVector(false)}
					for line := range width {
						k.loadQuad(v[line%4], line/4, next())
					}
					out := array{base: k.compute(row, times, dst.stride), size: 4}
					k.integer(plus, out.base, dst.base)
					for _, zip := range []vectorOp{opZipLow, opZipHigh} {
						left, right := k.apply(zip, v[0], v[1]), k.apply(zip, v[2], v[3])
						for _, zipPairs := range []vectorOp{opZipLowPairs, opZipHighPairs} {
							k.store(out.at(column), k.apply(zipPairs, left, right), part{words: width})
							k.integer(plus, out.base, dst.stride)
						}
					}
				})
			})
			k.jump(done)
		})
	}
	k.place(done)
}

// overlapping covers count ≥ width items in steps of width, moving the last step
// back so that it ends with the last item.
func overlapping(k *coder, count *register, width int, body func(at *register)) {
	at, top := k.number(0), k.newLabel("loop")
	k.place(top)
	last := k.compute(count, minus, width)
	k.unless(at, notAbove, last, func() { k.integer(move, at, last) })
	body(at)
	k.integer(plus, at, width)
	k.jumpIf(at, below, count, top)
}

func narrow(k *coder) {
	dst, src, worst := k.slice("dst"), k.slice("src"), k.zero(true)
	k.sweeperOf(k.length("src"), k.words()/2)(func(s span) {
		x, narrowed := k.readDoubles(src, s, 0), newVector(false)
		k.narrow(narrowed, []*register{x})
		k.store(dst.at(s.at), narrowed, s.single)
		// The difference is NaN for NaN and the infinities, which lose nothing.
		k.binary(opMaxNumber, worst, k.abs(k.sub(k.readDoubles(dst, s, 0), x)), worst)
	})
	k.returnAnyClear(k.compare(equal, worst, k.zero(true)))
}

func narrowInt32(k *coder) {
	dst, src, changed := k.slice("dst"), k.slice("src"), k.zero(false)
	// The largest float32 that fits an int32; machines differ on converting larger ones.
	ceiling := k.constant(1<<31 - 128)
	k.sweeper(k.length("src"), false)(func(s span) {
		x := k.read(src.at(s.at), s.single)
		narrowed := k.convert(opToFloat, x)
		k.store(dst.at(s.at), narrowed, s.single)
		back := k.convert(opToInt, k.apply(opMin, ceiling, narrowed))
		k.binary(opOr, changed, changed, k.apply(opXor, back, x))
	})
	k.returnAnyClear(k.compare(equal, k.convert(opToFloat, changed), k.zero(false)))
}

func widenBytes(k *coder) {
	dst, src, at := k.slice("dst"), k.slice("src"), k.number(0)
	k.steps(at, k.length("src"), k.words(), func() {
		x := newVector(false)
		k.loadBytes(x, src.at(at))
		k.store(dst.at(at), k.convert(opToFloat, x), k.whole())
	})
}

func narrowToBytes(k *coder) {
	dst, src, at := k.slice("dst"), k.slice("src"), k.number(0)
	changed, lowByte := k.zero(false), k.bits(0xff)
	k.steps(at, k.length("src"), k.words(), func() {
		x := k.read(src.at(at), k.whole())
		narrowed := k.apply(opAnd, k.convert(opToInt, x), lowByte)
		k.storeBytes(dst.at(at), narrowed)
		k.binary(opOr, changed, changed, k.apply(opXor, k.convert(opToFloat, narrowed), x))
	})
	k.returnAnyClear(k.compare(equal, k.convert(opToFloat, changed), k.zero(false)))
}
