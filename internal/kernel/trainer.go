package kernel

// The kernels in this file take matrices of one shape, whose Cols is a multiple
// of Lanes. An output may be exactly one of the inputs, but may not overlap it
// otherwise.

const notPadded = "the number of columns is not a multiple of Lanes"

// alike checks the matrices of an element-wise call and reports whether they hold anything.
func alike(all ...*Mat) bool {
	first := all[0]
	for _, m := range all {
		require(m.is(first.Rows, first.Cols), badShape)
	}
	require(first.Cols%Lanes == 0, notPadded)
	return !first.empty()
}

// Abs sets h = max(z, −z).
func Abs(h, z Mat) {
	if alike(&h, &z) {
		absKernel(&h, &z)
	}
}

// AbsBackward replaces z with the gradient of Abs at z, given the gradient g of
// its output: g, negated where the sign of z is.
func AbsBackward(z, g Mat) {
	if alike(&z, &g) {
		absBackwardKernel(&z, &g)
	}
}

// Rectify sets h = max(z, 0).
func Rectify(h, z Mat) {
	if alike(&h, &z) {
		rectifyKernel(&h, &z)
	}
}

// RectifyBackward replaces z with the gradient of Rectify at z, given the
// gradient g of its output: g where z > 0, and 0 elsewhere.
func RectifyBackward(z, g Mat) {
	if alike(&z, &g) {
		rectifyBackwardKernel(&z, &g)
	}
}

// Phase sets re = (cos(s·u) − shift)/s and im = sin(s·u)/s. The sine and cosine
// are within 1e-6 for |s·u| ≤ 100.
func Phase(re, im, u Mat, s, shift float32) {
	if alike(&re, &im, &u) {
		phaseKernel(&re, &im, &u, s, shift, 1/s)
	}
}

// Projection describes the activation z/√(|z|² + Epsilon) − Offset. A row holds
// Parts planes of equal width, and a number has one part in each: the real parts
// of its complex components, and then their imaginary parts. |z|² is the mean of
// the components' squared moduli, and Offset is subtracted from the real parts.
type Projection struct {
	// Parts is 2 for complex numbers, or 4 for bicomplex ones in idempotent form.
	Parts           int
	Epsilon, Offset float32
}

func (p Projection) check(a, b *Mat) (hasValues bool) {
	require(p.Parts == 2 || p.Parts == 4, "a projection has 2 or 4 parts")
	require(a.Cols%(p.Parts*Lanes) == 0, notPadded)
	return alike(a, b)
}

// Project sets h to the projection of z.
func Project(h, z Mat, p Projection) {
	switch {
	case !p.check(&h, &z):
	case p.Parts == 2:
		projectComplexKernel(&h, &z, z.Cols/2, p.Epsilon, p.Offset)
	default:
		projectBicomplexKernel(&h, &z, z.Cols/4, p.Epsilon, p.Offset)
	}
}

// ProjectBackward replaces z with the gradient of Project at z, given the
// gradient g of its output.
func ProjectBackward(z, g Mat, p Projection) {
	switch {
	case !p.check(&z, &g):
	case p.Parts == 2:
		projectComplexBackwardKernel(&z, &g, z.Cols/2, p.Epsilon)
	default:
		projectBicomplexBackwardKernel(&z, &g, z.Cols/4, p.Epsilon)
	}
}

// Combine sets y = a·u + b·v. A result under 1e-10 in magnitude becomes 0, so
// that running averages and their products stay out of the slow denormal range.
func Combine(y Mat, a float32, u Mat, b float32, v Mat) {
	if alike(&y, &u, &v) {
		combineKernel(&y, &u, &v, a, b)
	}
}

// Multiply sets y = u·v, element by element. With a Stride of 0, v scales each column.
func Multiply(y, u, v Mat) {
	if alike(&y, &u, &v) {
		multiplyElementsKernel(&y, &u, &v)
	}
}

// AddProducts adds u·v to y, element by element and row by row. With a Stride of
// 0, y accumulates column sums.
func AddProducts(y, u, v Mat) {
	if alike(&y, &u, &v) {
		addProductsKernel(&y, &u, &v)
	}
}

// AddComplexProducts adds u·v, or u·conj v, to y, element by element and row by
// row. A row holds the real parts and then the imaginary parts, each a multiple of
// Lanes. With a Stride of 0, y accumulates column sums and u or v repeats one row.
// y must not overlap u or v.
func AddComplexProducts(y, u, v Mat, conjugate bool) {
	require(y.Cols%(2*Lanes) == 0, notPadded)
	sign := float32(1)
	if conjugate {
		sign = -1
	}
	if alike(&y, &u, &v) {
		addComplexProductsKernel(&y, &u, &v, y.Cols/2, sign)
	}
}

// SoftmaxColumns replaces each column of s with its softmax, and sets logSum[j]
// to log Σ exp of the original column j. A score more than 25 below its
// column's largest counts as 25 below, which keeps denormals out of the gradients.
func SoftmaxColumns(s Mat, logSum []float32) {
	require(len(logSum) >= s.Cols, badShape)
	if alike(&s) {
		softmaxKernel(&s, logSum)
	}
}

// AdamStep holds the constants of one AdamW step.
type AdamStep struct {
	Beta1, Beta2 float32 // decay of the first and second moments
	Keep         float32 // 1 − weight decay
	Rate         float32 // learning rate, with the first moment's bias correction
	VScale       float32 // the second moment's bias correction
	Epsilon      float32
}

// Adam takes one AdamW step on the weights w, with moments m and v and gradient g:
//
//	m += (1 − Beta1)·(g − m)
//	v += (1 − Beta2)·(g² − v)
//	w  = w·Keep − Rate·m/√(v·VScale + Epsilon²)
//
// An m or w under 1e-15 in size, or a v under 1e-30, becomes 0, so that none
// decays into the slow denormal range.
func Adam(w, m, v, g Mat, p AdamStep) {
	if alike(&w, &m, &v, &g) {
		adamKernel(&w, &m, &v, &g, 1-p.Beta1, 1-p.Beta2, p.Keep, p.Rate, p.VScale, max(p.Epsilon*p.Epsilon, tiny*tiny))
	}
}
