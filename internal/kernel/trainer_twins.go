package kernel

import "math"

const (
	combineFloor = 1e-10
	softmaxFloor = -25
	tiny         = 1e-15
)

const signBit = 1 << 31

func absGo(h, z *Mat) {
	for i := range h.Rows {
		h := h.Row(i)
		for j, x := range z.Row(i) {
			h[j] = math.Float32frombits(math.Float32bits(x) &^ signBit)
		}
	}
}

func absBackwardGo(z, grad *Mat) {
	for i := range z.Rows {
		z := z.Row(i)
		for j, g := range grad.Row(i) {
			z[j] = math.Float32frombits(math.Float32bits(g) ^ math.Float32bits(z[j])&signBit)
		}
	}
}

func rectifyGo(h, z *Mat) {
	for i := range h.Rows {
		h := h.Row(i)
		for j, x := range z.Row(i) {
			h[j] = max(x, 0)
		}
	}
}

func rectifyBackwardGo(z, grad *Mat) {
	for i := range z.Rows {
		z := z.Row(i)
		for j, g := range grad.Row(i) {
			if z[j] > 0 {
				z[j] = g
			} else {
				z[j] = 0
			}
		}
	}
}

func phaseGo(re, im, u *Mat, s, shift, inverse float32) {
	for i := range u.Rows {
		re, im := re.Row(i), im.Row(i)
		for j, u := range u.Row(i) {
			sin, cos := math.Sincos(float64(s * u))
			re[j] = (float32(cos) - shift) * inverse
			im[j] = float32(sin) * inverse
		}
	}
}

func rsqrt(x float32) float32 { return 1 / float32(math.Sqrt(float64(x))) }

// meanProduct returns the mean over complex components of Re(a·conj b), for the
// numbers whose parts start at index first and are width apart.
func meanProduct(a, b []float32, first, width int) (sum float32) {
	for j := first; j < len(a); j += width {
		sum += a[j] * b[j]
	}
	return sum * float32(2*width) / float32(len(a))
}

func projectComplexGo(h, z *Mat, width int, epsilon, offset float32) {
	for i := range z.Rows {
		h, z := h.Row(i), z.Row(i)
		for first := range width {
			r := rsqrt(meanProduct(z, z, first, width) + epsilon)
			for j := first; j < len(z); j += width {
				h[j] = z[j] * r
				if j < len(z)/2 {
					h[j] -= offset
				}
			}
		}
	}
}

func projectBicomplexGo(h, z *Mat, width int, epsilon, offset float32) {
	projectComplexGo(h, z, width, epsilon, offset)
}

func projectComplexBackwardGo(z, grad *Mat, width int, epsilon float32) {
	for i := range z.Rows {
		z, grad := z.Row(i), grad.Row(i)
		for first := range width {
			r := rsqrt(meanProduct(z, z, first, width) + epsilon)
			radial := meanProduct(z, grad, first, width) * r * r
			for j := first; j < len(z); j += width {
				z[j] = r * (grad[j] - z[j]*radial)
			}
		}
	}
}

func projectBicomplexBackwardGo(z, grad *Mat, width int, epsilon float32) {
	projectComplexBackwardGo(z, grad, width, epsilon)
}

func combineGo(y, u, v *Mat, a, b float32) {
	for i := range y.Rows {
		y, v := y.Row(i), v.Row(i)
		for j, u := range u.Row(i) {
			y[j] = flush(a*u+b*v[j], combineFloor)
		}
	}
}

func multiplyElementsGo(y, u, v *Mat) {
	for i := range y.Rows {
		y, v := y.Row(i), v.Row(i)
		for j, u := range u.Row(i) {
			y[j] = u * v[j]
		}
	}
}

func addProductsGo(y, u, v *Mat) {
	for i := range y.Rows {
		y, v := y.Row(i), v.Row(i)
		for j, u := range u.Row(i) {
			y[j] += u * v[j]
		}
	}
}

func addComplexProductsGo(z, u, v *Mat, width int, sign float32) {
	for i := range z.Rows {
		z, u, v := z.Row(i), u.Row(i), v.Row(i)
		for re := range width {
			im := width + re
			z[re] += u[re]*v[re] - u[im]*sign*v[im]
			z[im] += u[im]*v[re] + u[re]*sign*v[im]
		}
	}
}

func softmaxGo(s *Mat, logSum []float32) {
	for j := range s.Cols {
		column, stride := s.Data[j:], s.Stride
		top, sum := column[0], float32(0)
		for i := range s.Rows {
			top = max(top, column[i*stride])
		}
		for i := range s.Rows {
			column[i*stride] = float32(math.Exp(float64(max(column[i*stride]-top, softmaxFloor))))
			sum += column[i*stride]
		}
		for i := range s.Rows {
			column[i*stride] /= sum
		}
		logSum[j] = top + float32(math.Log(float64(sum)))
	}
}

func adamGo(w, m, v, grad *Mat, gain1, gain2, keep, rate, vScale, floor float32) {
	for i := range w.Rows {
		w, m, v := w.Row(i), m.Row(i), v.Row(i)
		for j, g := range grad.Row(i) {
			m[j] = flush(m[j]+gain1*(g-m[j]), tiny)
			v[j] = flush(v[j]+gain2*(g*g-v[j]), tiny*tiny)
			w[j] = flush(w[j]*keep-rate*m[j]*rsqrt(v[j]*vScale+floor), tiny)
		}
	}
}

func flush(x, least float32) float32 {
	if math.Abs(float64(x)) < float64(least) {
		return 0
	}
	return x
}
