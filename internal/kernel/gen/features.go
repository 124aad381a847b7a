package main

import "math"

// scaleRows writes finish((x − center)·scale) for every x of src, and returns
// whether any was missing. finish gets NaN for a missing value, changes it in
// place, and calls present to learn which lanes are not missing.
func scaleRows(k *coder, finish func(v *register, s span, present func() *register)) {
	dst, src, center, scale := k.matrix("dst"), k.matrix("src"), k.slice("center"), k.slice("scale")
	sweep, seen := k.sweeper(k.field("src", "Cols"), true), k.zero(false)
	k.eachRow(k.field("src", "Rows"), []array{dst, src}, func() {
		sweep(func(s span) {
			var halves []*register
			for i := range s.doubles {
				x := k.readDoubles(src, s, i)
				// x − x is 0, or NaN when x is not finite.
				halves = append(halves, k.addProduct(k.sub(x, x), k.sub(x, k.readDoubles(center, s, i)), k.readDoubles(scale, s, i)))
			}
			v := newVector(false)
			k.narrow(v, halves)
			finish(v, s, func() *register {
				present := k.compare(equal, v, v)
				k.choose(seen, present, seen, v)
				return present
			})
			k.store(dst.at(s.at), v, s.single)
		})
	})
	k.returnAnyClear(k.compare(equal, seen, seen))
}

func standardize(k *coder) {
	start, end := k.declared("tailStart"), k.declared("tailEnd")
	limit, magnitude := k.constant(start), k.bits(signBit-1)
	scaleRows(k, func(v *register, _ span, present func() *register) {
		k.unlessAll(k.compare(atLeast, limit, k.apply(opAnd, v, magnitude)), func() {
			k.keep(v, present(), v)
			size := k.apply(opAnd, v, magnitude)
			inside := k.compare(atLeast, limit, size)
			k.unlessAll(inside, func() {
				// The logarithm of an infinity comes out as that of 2¹²⁸, which is past the end too.
				ratio := k.mul(k.apply(opMax, limit, size), k.constant(1/start))
				tail := k.apply(opMin, k.constant(end), k.addProduct(k.constant(start), limit, k.log(ratio)))
				k.choose(v, inside, v, k.apply(opOr, tail, k.apply(opXor, v, size)))
			})
		})
	})
}

func rescale(k *coder) {
	low, high := k.scalar("low"), k.scalar("high")
	scaleRows(k, func(v *register, s span, present func() *register) {
		mask := present()
		k.binary(opMin, v, high, k.apply(opMax, low, v))
		k.choose(v, mask, v, k.read(k.slice("fill").at(s.at), s.single))
	})
}

func appendMax(k *coder) {
	dst, src, cols := k.matrix("dst"), k.matrix("src"), k.field("src", "Cols")
	sweep, lowest := k.sweeper(cols, false), math.Float32bits(float32(math.Inf(-1)))
	padding := loadSliding(k, k.compute(cols, masked, k.words()-1), 0, lowest)
	k.eachRow(k.field("src", "Rows"), []array{dst, src}, func() {
		top := k.bits(lowest)
		sweep(func(s span) {
			x := k.read(src.at(s.at), s.single)
			k.store(dst.at(s.at), x, s.single)
			if s.single.count != nil {
				x = k.apply(opOr, x, padding)
			}
			k.binary(opMax, top, top, x)
		})
		k.store(dst.at(cols), k.reduce(opMax, top), part{words: 1})
	})
}

// moments takes a vector of columns down all the rows, with its sums in registers.
// It first supposes that every value counts, which needs no masks, and goes down
// again with masks only if that proves false. Both ways give the same bits.
func moments(k *coder) {
	src := k.matrix("src")
	k.sweeperOf(k.field("src", "Cols"), k.words()/2)(func(s span) {
		get := func(name string) *register { return k.readDoubles(k.sliceField("acc", name), s, 0) }
		put := func(name string, v *register) { k.store(k.sliceField("acc", name).at(s.at), v, s.doubles[0]) }
		low := k.apply(opMax, k.constant64(-math.MaxFloat64), get("Low"))
		high := k.apply(opMin, k.constant64(math.MaxFloat64), get("High"))
		shift, scale := get("Shift"), get("Scale")

		type totals struct{ sum, squares, least, most, count, finite *register }
		// tally may count x, and returns the value and the term to add.
		descend := func(tally func(t totals, x, term *register) (*register, *register)) totals {
			t := totals{get("Sum"), get("Squares"), get("Min"), get("Max"), get("Count"), get("Finite")}
			row := array{k.number(src.base), src.stride, src.size}
			k.eachRow(k.field("src", "Rows"), []array{row}, func() {
				x := k.readDoubles(row, s, 0)
				x, term := tally(t, x, k.mul(k.sub(x, shift), scale))
				k.binary(opAdd, t.sum, t.sum, term)
				k.addProduct(t.squares, term, term)
				k.binary(opMinNumber, t.least, x, t.least)
				k.binary(opMaxNumber, t.most, x, t.most)
			})
			return t
		}
		save := func(t totals) {
			put("Sum", t.sum)
			put("Squares", t.squares)
			put("Min", t.least)
			put("Max", t.most)
			put("Count", t.count)
			put("Finite", t.finite)
		}
		within := func(least, most *register) *register {
			return k.both(k.compare(atLeast, least, low), k.compare(atLeast, high, most))
		}

		careful, done := k.newLabel("careful"), k.newLabel("done")
		t := descend(func(_ totals, x, term *register) (*register, *register) { return x, term })
		k.unlessAll(k.both(within(t.least, t.most), k.compare(equal, t.sum, t.sum)), func() { k.jump(careful) })
		rows := k.scalar("rows")
		t.count, t.finite = k.add(t.count, rows), k.add(t.finite, rows)
		save(t)
		k.jump(done)

		k.place(careful)
		save(descend(func(t totals, x, term *register) (*register, *register) {
			zero := k.sub(x, x)
			finite := k.compare(equal, zero, zero)
			k.binary(opAdd, t.finite, t.finite, k.where(finite, k.constant64(1)))
			counts := within(x, x)
			term = k.where(counts, term)
			k.binary(opAdd, t.count, t.count, k.where(counts, k.constant64(1)))
			k.choose(x, counts, x, k.constant64(math.NaN()))
			return x, term
		}))
		k.place(done)
	})
}
