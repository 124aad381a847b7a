package main

// partialSums splits a sum in two, so that a long row
// is not held up by one chain of additions.
type partialSums [2]*register

func newPartialSums(k *coder) partialSums { return partialSums{k.zero(true), k.zero(true)} }

func (p partialSums) store(k *coder, to address) {
	k.store(to, k.reduce(opAdd, k.add(p[0], p[1])), part{words: 2})
}

// dots takes several rows of w at a time, which share the widening of x.
func dots(k *coder) {
	w, x, row := k.slice("w"), k.slice("x"), k.number(0)
	sweep := k.sweeper(k.length("x"), true)
	for _, height := range []int{4, 2, 1} {
		k.steps(row, k.length("out"), height, func() {
			rows, sums := make([]array, height), make([]partialSums, height)
			stride := k.compute(k.length("x"), shiftLeft, 3)
			for i := range rows {
				rows[i], sums[i] = array{base: k.number(w.base), size: w.size}, newPartialSums(k)
				k.integer(plus, w.base, stride)
			}
			sweep(func(s span) {
				for half := range s.doubles {
					wide := k.readDoubles(x, s, half)
					for i := range rows {
						k.addProduct(sums[i][half], k.readDoubles(rows[i], s, half), wide)
					}
				}
			})
			out := k.slice("out")
			for i := range sums {
				sums[i].store(k, out.at(row).plus(i*out.size))
			}
		})
	}
}

func axpy(k *coder) {
	w, a, x := k.slice("w"), k.scalar("a"), k.slice("x")
	k.sweeper(k.length("x"), true)(func(s span) {
		for half, p := range s.doubles {
			sum := k.addProduct(k.readDoubles(w, s, half), a, k.readDoubles(x, s, half))
			k.store(w.at(s.at).plus(4*half*k.words()), sum, p)
		}
	})
}

func sumSquares(k *coder) {
	x, sums := k.slice("x"), newPartialSums(k)
	k.sweeper(k.length("x"), true)(func(s span) {
		for half := range s.doubles {
			wide := k.readDoubles(x, s, half)
			k.addProduct(sums[half], wide, wide)
		}
	})
	sums.store(k, k.result())
}
