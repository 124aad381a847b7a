package bicomplex

// Hyperbolic is the number S·e1 + T·e2, which is x + ij·y with S = x+y and T = x-y.
type Hyperbolic struct{ S, T float64 }

// NewHyperbolic returns x + ij·y.
func NewHyperbolic(x, y float64) Hyperbolic { return Hyperbolic{x + y, x - y} }

// Cartesian returns the coefficients of 1 and ij.
func (h Hyperbolic) Cartesian() (x, y float64) { return h.S/2 + h.T/2, h.S/2 - h.T/2 }

// Number returns h as a bicomplex number.
func (h Hyperbolic) Number() Number { return FromIdempotent(complex(h.S, 0), complex(h.T, 0)) }

// Add returns h + g.
func (h Hyperbolic) Add(g Hyperbolic) Hyperbolic { return Hyperbolic{h.S + g.S, h.T + g.T} }

// Sub returns h - g.
func (h Hyperbolic) Sub(g Hyperbolic) Hyperbolic { return Hyperbolic{h.S - g.S, h.T - g.T} }

// Mul returns h·g.
func (h Hyperbolic) Mul(g Hyperbolic) Hyperbolic { return Hyperbolic{h.S * g.S, h.T * g.T} }

// Conj returns x - ij·y. Its product with h is the real number x² - y².
func (h Hyperbolic) Conj() Hyperbolic { return Hyperbolic{h.T, h.S} }

// LessEq reports whether neither component of h exceeds that of g. The order is
// partial: for e1 and e2 it is false both ways.
func (h Hyperbolic) LessEq(g Hyperbolic) bool { return h.S <= g.S && h.T <= g.T }

// NonNegative reports whether h is at least 0 in the order of LessEq, as every norm is.
func (h Hyperbolic) NonNegative() bool { return Hyperbolic{}.LessEq(h) }
