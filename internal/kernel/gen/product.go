package main

// product fills a stack of tiles of one height, a panel of columns at a time, so
// that the panel of b stays in cache while the tiles pass over it.
func product(k *coder) {
	lanes, done := int(k.declared("Lanes")), k.newLabel("done")
	inBytes := func(name string) *register {
		step := k.field("t", name)
		k.integer(shiftLeft, step, 2)
		return step
	}
	innerStep, bStride, one := inBytes("innerStep"), inBytes("bStride"), inBytes("rowStep")
	three := k.compute(one, shiftLeft, 1)
	k.integer(plus, three, one)
	five := k.compute(one, shiftLeft, 2)
	k.integer(plus, five, one)
	rowsOfA := []address{{}, {index: one, scale: 1}, {index: one, scale: 2}, {index: three, scale: 1}, {index: one, scale: 4}, {index: five, scale: 1}}

	column := k.number(0)
	for height := int(k.declared("tileRows")); height >= 1; height-- {
		k.unless(k.field("t", "height"), differs, height, func() {
			for _, vectors := range tileWidths(k.traits(), lanes, height) {
				k.steps(column, k.field("t", "cols"), vectors*k.words(), func() {
					c, firstA := k.compute(column, shiftLeft, 2), k.field("t", "a")
					k.integer(plus, c, k.field("t", "c"))
					k.repeat(k.field("t", "count"), func() {
						sums := startTile(k, c, height, vectors, inBytes)
						b := k.compute(column, shiftLeft, 2)
						k.integer(plus, b, k.field("t", "b"))
						// The pointer into a is firstA itself, wound back afterwards: x86 has no register to spare.
						k.repeat(k.field("t", "inner"), func() {
							multiplyTile(k, sums, firstA, rowsOfA, b)
							k.integer(plus, firstA, innerStep)
							k.integer(plus, b, bStride)
						})
						walked := k.field("t", "inner")
						k.integer(times, walked, innerStep)
						k.integer(minus, firstA, walked)
						k.integer(plus, firstA, k.compute(height, times, one))
						overTile(k, c, inBytes("cStride"), sums, func(at address, sum *register) { k.store(at, sum, k.whole()) })
					})
				})
			}
			k.jump(done)
		})
	}
	k.place(done)
}

// tileWidths lists, widest first, how many vectors a tile of some height may span.
// The sums take at most three quarters of the registers.
func tileWidths(t traits, lanes, height int) (widths []int) {
	for _, vectors := range []int{8, 4, 3, 2, 1} {
		if vectors*t.words%lanes == 0 && height*vectors <= t.vectors*3/4 {
			widths = append(widths, vectors)
		}
	}
	return widths
}

// startTile returns a tile's sums, by row, zeroed or loaded from c.
func startTile(k *coder, c *register, height, vectors int, inBytes func(string) *register) [][]*register {
	sums := make([][]*register, height)
	for i := range sums {
		for range vectors {
			sums[i] = append(sums[i], k.zero(false))
		}
	}
	k.unless(k.field("t", "resume"), same, 0, func() {
		overTile(k, k.number(c), inBytes("cStride"), sums, func(at address, sum *register) { k.load(sum, at, k.whole()) })
	})
	return sums
}

// overTile visits each sum with its place in c, and leaves row below the tile.
func overTile(k *coder, row, stride *register, sums [][]*register, visit func(address, *register)) {
	for i := range sums {
		for j, sum := range sums[i] {
			visit(address{base: row, offset: 4 * j * k.words()}, sum)
		}
		k.integer(plus, row, stride)
	}
}

// multiplyTile takes one step along the inner index. The operands of the tile's
// shorter side stay in registers while those of the longer side pass through.
func multiplyTile(k *coder, sums [][]*register, a *register, rowsOfA []address, b *register) {
	fromA, fromB := make([]*register, len(sums)), make([]*register, len(sums[0]))
	step := func(i, j int) {
		if fromB[j] == nil {
			fromB[j] = k.read(address{base: b, offset: 4 * j * k.words()}, k.whole())
		}
		if fromA[i] == nil {
			at := rowsOfA[i]
			at.base, fromA[i] = a, newVector(false)
			k.factor(fromA[i], at)
		}
		k.addProduct(sums[i][j], fromB[j], fromA[i])
	}
	for n := range len(fromA) * len(fromB) {
		if len(fromA) < len(fromB) {
			step(n%len(fromA), n/len(fromA))
		} else {
			step(n/len(fromB), n%len(fromB))
		}
	}
}
