package main

func abs(k *coder) {
	magnitude := k.bits(signBit - 1)
	k.eachVector(func(c cell) { c.put("h", k.apply(opAnd, c.get("z"), magnitude)) }, "h", "z")
}

func absBackward(k *coder) {
	sign := k.bits(signBit)
	k.eachVector(func(c cell) {
		c.put("z", k.apply(opXor, c.get("grad"), k.apply(opAnd, c.get("z"), sign)))
	}, "z", "grad")
}

func rectify(k *coder) {
	zero := k.zero(false)
	k.eachVector(func(c cell) { c.put("h", k.apply(opMax, zero, c.get("z"))) }, "h", "z")
}

func rectifyBackward(k *coder) {
	zero := k.zero(false)
	k.eachVector(func(c cell) {
		c.put("z", k.where(k.compare(greater, c.get("z"), zero), c.get("grad")))
	}, "z", "grad")
}

func phase(k *coder) {
	s, shift, inverse := k.scalar("s"), k.scalar("shift"), k.scalar("inverse")
	k.eachVector(func(c cell) {
		sin, cos := k.sinCos(k.mul(s, c.get("u")))
		c.put("re", k.mul(k.sub(cos, shift), inverse))
		c.put("im", k.mul(sin, inverse))
	}, "re", "im", "u")
}

// eachNumber runs body for each vector of numbers whose parts lie in partCount
// planes of the matrices. The parameter "width" is the width of a plane.
func eachNumber(k *coder, partCount int, matrices []array, body func(indices []*register)) {
	width := k.argument("width")
	k.eachRow(k.field("z", "Rows"), matrices, func() {
		first := k.number(0)
		k.steps(first, width, k.words(), func() {
			indices := []*register{first}
			for len(indices) < partCount {
				indices = append(indices, k.compute(indices[len(indices)-1], plus, width))
			}
			body(indices)
		})
	})
}

func readParts(k *coder, matrix array, indices []*register) (parts []*register) {
	for _, index := range indices {
		parts = append(parts, k.read(matrix.at(index), k.whole()))
	}
	return parts
}

// meanProduct returns the mean over complex components of Re(a·conj b).
func meanProduct(k *coder, a, b []*register) *register {
	sum := k.mul(a[0], b[0])
	for i := 1; i < len(a); i++ {
		k.addProduct(sum, a[i], b[i])
	}
	if len(a) == 2 {
		return sum
	}
	return k.mul(sum, k.constant(2/float64(len(a))))
}

func project(partCount int) func(*coder) {
	return func(k *coder) {
		h, z := k.matrix("h"), k.matrix("z")
		epsilon, offset := k.scalar("epsilon"), k.scalar("offset")
		eachNumber(k, partCount, []array{h, z}, func(indices []*register) {
			parts := readParts(k, z, indices)
			r := k.rsqrt(k.add(meanProduct(k, parts, parts), epsilon))
			for i, part := range parts {
				projected := k.mul(part, r)
				if i < partCount/2 {
					projected = k.sub(projected, offset)
				}
				k.store(h.at(indices[i]), projected, k.whole())
			}
		})
	}
}

func projectBackward(partCount int) func(*coder) {
	return func(k *coder) {
		z, grad := k.matrix("z"), k.matrix("grad")
		epsilon := k.scalar("epsilon")
		eachNumber(k, partCount, []array{z, grad}, func(indices []*register) {
			parts := readParts(k, z, indices)
			r := k.rsqrt(k.add(meanProduct(k, parts, parts), epsilon))
			gradients := readParts(k, grad, indices)
			radial := k.mul(k.mul(meanProduct(k, parts, gradients), r), r)
			for i, part := range parts {
				k.store(z.at(indices[i]), k.mul(r, k.subProduct(gradients[i], part, radial)), k.whole())
			}
		})
	}
}

func combine(k *coder) {
	a, b := k.scalar("a"), k.scalar("b")
	floor, magnitude := k.constant(k.declared("combineFloor")), k.bits(signBit-1)
	k.eachVector(func(c cell) {
		y := k.addProduct(k.mul(a, c.get("u")), b, c.get("v"))
		isTiny := k.compare(greater, floor, k.apply(opAnd, y, magnitude))
		c.put("y", k.apply(opXor, y, k.where(isTiny, y)))
	}, "y", "u", "v")
}

func multiplyElements(k *coder) {
	k.eachVector(func(c cell) { c.put("y", k.mul(c.get("u"), c.get("v"))) }, "y", "u", "v")
}

func addProducts(k *coder) {
	k.eachVector(func(c cell) { c.put("y", k.addProduct(c.get("y"), c.get("u"), c.get("v"))) }, "y", "u", "v")
}

func addComplexProducts(k *coder) {
	z, u, v := k.matrix("z"), k.matrix("u"), k.matrix("v")
	sign := k.scalar("sign")
	eachNumber(k, 2, []array{z, u, v}, func(indices []*register) {
		sum, a, b := readParts(k, z, indices), readParts(k, u, indices), readParts(k, v, indices)
		b[1] = k.mul(b[1], sign)
		k.store(z.at(indices[0]), k.add(sum[0], k.subProduct(k.mul(a[0], b[0]), a[1], b[1])), k.whole())
		k.store(z.at(indices[1]), k.add(sum[1], k.addProduct(k.mul(a[1], b[0]), a[0], b[1])), k.whole())
	})
}

func softmax(k *coder) {
	s, logSum, rows := k.matrix("s"), k.slice("logSum"), k.field("s", "Rows")
	floor, column := k.constant(k.declared("softmaxFloor")), k.number(0)
	down := func(body func(at address, x *register)) {
		row := array{k.number(s.base), s.stride, s.size}
		k.eachRow(k.number(rows), []array{row}, func() { body(row.at(column), k.read(row.at(column), k.whole())) })
	}
	k.steps(column, k.field("s", "Cols"), k.words(), func() {
		top, sum := k.read(s.at(column), k.whole()), k.zero(false)
		down(func(_ address, x *register) { k.binary(opMax, top, top, x) })
		down(func(at address, x *register) {
			e := k.exp(k.apply(opMax, floor, k.sub(x, top)))
			k.store(at, e, k.whole())
			k.binary(opAdd, sum, sum, e)
		})
		inverse := k.apply(opDiv, k.constant(1), sum)
		down(func(at address, e *register) { k.store(at, k.mul(e, inverse), k.whole()) })
		// Adding 0·sum passes on a NaN, which log would turn into a number.
		k.store(logSum.at(column), k.add(k.addProduct(top, k.zero(false), sum), k.log(sum)), k.whole())
	})
}

func adam(k *coder) {
	gain1, gain2, keep, rate := k.scalar("gain1"), k.scalar("gain2"), k.scalar("keep"), k.scalar("rate")
	vScale, floor, tiny := k.scalar("vScale"), k.scalar("floor"), k.declared("tiny")
	flush := func(x, size *register, least float64) *register {
		return k.apply(opXor, x, k.where(k.compare(greater, k.constant(least), size), x))
	}
	k.eachVector(func(c cell) {
		g, m, v := c.get("grad"), c.get("m"), c.get("v")
		k.addProduct(m, gain1, k.sub(g, m))
		m = flush(m, k.abs(m), tiny)
		excess := newVector(false)
		k.copy(excess, v)
		k.subProduct(v, gain2, k.subProduct(excess, g, g))
		v = flush(v, v, tiny*tiny)
		spread := newVector(false)
		k.copy(spread, floor)
		step := k.mul(m, k.rsqrt(k.addProduct(spread, v, vScale)))
		w := k.subProduct(k.mul(c.get("w"), keep), rate, step)
		c.put("m", m)
		c.put("v", v)
		c.put("w", flush(w, k.abs(w), tiny))
	}, "w", "m", "v", "grad")
}
