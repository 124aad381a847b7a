package main

// embeddingPart is the part of a vector that holds one embedding.
func embeddingPart(k *coder) part { return part{words: int(k.declared("EmbeddingSize"))} }

// eachRank runs body for each element of ranks, with the address of its embedding
// in x, those of the two table rows around it, and the weight of the upper row.
func eachRank(k *coder, body func(x, lower, upper address, fraction *register)) {
	x, table, ranks := k.matrix("x"), k.matrix("table"), k.matrix("ranks")
	segmentCount := k.scalar("segmentCount")
	zero, one := k.zero(false), k.constant(1)
	last := k.add(segmentCount, k.constant(2))
	columnCount := k.field("ranks", "Cols")
	k.eachRow(k.field("ranks", "Rows"), []array{x, ranks}, func() {
		column := k.number(0)
		k.steps(column, columnCount, 1, func() {
			rank := newVector(false)
			k.broadcast(rank, ranks.at(column))
			position := k.apply(opMaxNumber, k.add(k.mul(rank, segmentCount), one), zero)
			position = k.apply(opMin, position, last)
			truncated := k.convert(opToInt, position)
			fraction := k.sub(position, k.convert(opToFloat, truncated))

			lower := newInteger()
			k.extractPair(lower, truncated)
			k.integer(masked, lower, int(k.declared("maxTableRows"))-1)
			k.integer(times, lower, table.stride)
			k.integer(plus, lower, table.base)
			offset := k.compute(column, shiftLeft, log2(4*embeddingPart(k).words))
			k.integer(plus, lower, offset)
			body(address{base: x.base, index: offset, scale: 1}, address{base: lower}, address{base: lower, index: table.stride, scale: 1}, fraction)
		})
	})
}

func interpolate(k *coder) {
	p := embeddingPart(k)
	eachRank(k, func(x, lower, upper address, fraction *register) {
		value := k.read(lower, p)
		k.store(x, k.addProduct(value, fraction, k.sub(k.read(upper, p), value)), p)
	})
}

func interpolateBackward(k *coder) {
	p := embeddingPart(k)
	eachRank(k, func(x, lower, upper address, fraction *register) {
		gradient := k.read(x, p)
		share := k.mul(fraction, gradient)
		k.store(lower, k.add(k.read(lower, p), k.sub(gradient, share)), p)
		k.store(upper, k.add(k.read(upper, p), share), p)
	})
}

// The layout of kernel.Lookup, in bytes.
const (
	lookupMatrixOffset = 8
	lookupWeightOffset = 16
	lookupSize         = 24
)

// eachLookup runs body for each of at least one lookup. It stops, and returns
// true, at the first that is out of range. tableMask may be nil.
func eachLookup(k *coder, tableMask *register, body func(matrix, table address, weight *register)) {
	matrix, table, lookup := k.slice("matrix"), k.slice("table"), k.slice("lookups").base
	lastInMatrix := k.compute(k.length("matrix"), minus, embeddingPart(k).words)
	lastInTable := k.compute(k.length("table"), minus, embeddingPart(k).words)
	done := k.newLabel("done")
	k.setFlag(k.result(), true)
	k.repeat(k.length("lookups"), func() {
		tableOffset := k.number(address{base: lookup})
		if tableMask != nil {
			k.integer(masked, tableOffset, tableMask)
		}
		matrixOffset := k.number(address{base: lookup, offset: lookupMatrixOffset})
		k.jumpIf(tableOffset, below, 0, done)
		k.jumpIf(lastInTable, below, tableOffset, done)
		k.jumpIf(matrixOffset, below, 0, done)
		k.jumpIf(lastInMatrix, below, matrixOffset, done)
		weight := newVector(false)
		k.broadcast(weight, address{base: lookup, offset: lookupWeightOffset})
		body(matrix.at(matrixOffset), table.at(tableOffset), weight)
		k.integer(plus, lookup, lookupSize)
	})
	k.setFlag(k.result(), false)
	k.place(done)
}

func gather(k *coder) {
	p := embeddingPart(k)
	eachLookup(k, nil, func(matrix, table address, weight *register) {
		k.store(matrix, k.addProduct(k.read(matrix, p), weight, k.read(table, p)), p)
	})
}

func scatter(k *coder) {
	p := embeddingPart(k)
	factor := k.scalar("factor")
	eachLookup(k, k.argument("mask"), func(matrix, table address, weight *register) {
		k.store(table, k.addProduct(k.read(table, p), k.mul(factor, weight), k.read(matrix, p)), p)
	})
}
