package bicomplex_test

import (
	"fmt"

	"github.com/arrowfit/arrowfit/bicomplex"
)

func Example() {
	z, w := bicomplex.New(1, 2, 3, 4), bicomplex.New(2, -1, 0.5, 1)
	fmt.Println(z.Mul(w))
	fmt.Println(z.Idempotent())
	fmt.Println(bicomplex.Star(z))
	// Output:
	// (6.5-2i+8.5j+7ij)
	// (5-1i) (-3+5i)
	// (1-2i-3j+4ij)
}

func ExampleInv() {
	inverse, err := bicomplex.Inv(bicomplex.New(2, -1, 0.5, 1))
	fmt.Printf("%.2f %v\n", inverse, err)

	// Neither idempotent is 0, but their product is.
	_, err = bicomplex.Inv(bicomplex.E1())
	fmt.Println(bicomplex.E1().Mul(bicomplex.E2()), err)
	// Output:
	// (0.53+0.27i+0.13j-0.27ij) <nil>
	// (0+0i+0j+0ij) bicomplex: the number has no inverse
}

func ExampleHyperbolic_LessEq() {
	a := bicomplex.HyperbolicAbs(bicomplex.FromIdempotent(3+4i, 1))
	b := bicomplex.HyperbolicAbs(bicomplex.FromIdempotent(1i, 2))
	fmt.Println(a, b, a.LessEq(b), b.LessEq(a), a.LessEq(a.Add(b)))
	// Output: (5*e1+1*e2) (1*e1+2*e2) false false true
}

func ExampleInner() {
	x := []bicomplex.Number{bicomplex.FromIdempotent(3, 1i), bicomplex.FromIdempotent(4i, 0)}
	fmt.Println(bicomplex.Inner(x, x).Idempotent())
	fmt.Println(bicomplex.Norm(x))
	// Output:
	// (25+0i) (1+0i)
	// (5*e1+1*e2)
}
