package mvn

import (
	"math"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/plugins/internal/online"
)

// complexVector stores real and imaginary parts in separate slices, as the kernels require.
type complexVector[T online.Real] struct{ re, im []T }

func newComplexVector[T online.Real](length int) complexVector[T] {
	return complexVector[T]{re: make([]T, length), im: make([]T, length)}
}

func (v complexVector[T]) at(i int) complex128 { return complex(float64(v.re[i]), float64(v.im[i])) }

func (v complexVector[T]) set(i int, z complex128) {
	v.re[i] = T(real(z))
	v.im[i] = T(imag(z))
}

// encoder converts a row to the complex inputs of each component.
type encoder[T online.Real] struct {
	neuronConfig
	// values holds the row as complex numbers: a real u becomes exp(2πi·arc·u),
	// and a bicomplex input is z1 and then z2.
	values complexVector[T]
	// componentInputs are aliases of values if PairCount is 0.
	componentInputs []complexVector[T]

	angles, cos, sin kernel.Mat
}

func newEncoder[T online.Real](config neuronConfig) *encoder[T] {
	e := &encoder[T]{neuronConfig: config, values: newComplexVector[T](config.valueCount())}
	for range config.componentCount() {
		inputs := e.values
		if config.PairCount > 0 {
			inputs = newComplexVector[T](config.inputCount())
		}
		e.componentInputs = append(e.componentInputs, inputs)
	}
	for _, buffer := range []*kernel.Mat{&e.angles, &e.cos, &e.sin} {
		*buffer = kernel.NewMat(1, kernel.Pad(config.inputs.Real))
	}
	return e
}

// encodeRow returns each component's inputs, which are valid until the next call.
func (e *encoder[T]) encodeRow(row []T) []complexVector[T] {
	realCount := e.inputs.Real
	if realCount > 0 {
		e.encodeReals(row[:realCount])
	}
	values := e.values
	for i := realCount; i < len(values.re); i++ {
		values.re[i] = row[2*i-realCount]
		values.im[i] = row[2*i-realCount+1]
	}
	if e.PairCount == 0 {
		return e.componentInputs
	}
	unpairedCount := e.unpairedCount()
	for _, inputs := range e.componentInputs {
		copy(inputs.re, values.re[:unpairedCount])
		copy(inputs.im, values.im[:unpairedCount])
	}
	for pair := range e.PairCount {
		first, second := e.SplitPair(values.at(unpairedCount+2*pair), values.at(unpairedCount+2*pair+1))
		e.componentInputs[0].set(unpairedCount+pair, first)
		e.componentInputs[1].set(unpairedCount+pair, second)
	}
	return e.componentInputs
}

func (e *encoder[T]) encodeReals(reals []T) {
	angles := e.angles.Data[:len(reals)]
	arcRadians := float32(2 * math.Pi * e.arc)
	for i, u := range reals {
		angles[i] = arcRadians * float32(u)
	}
	kernel.Phase(e.cos, e.sin, e.angles, 1, 0)
	cos := e.cos.Data[:len(reals)]
	sin := e.sin.Data[:len(reals)]
	re := e.values.re[:len(reals)]
	im := e.values.im[:len(reals)]
	arcQuadrants := 4 * e.arc
	for i, u := range reals {
		// Points on an axis must be exact. Otherwise rounding errors decide the
		// sector of a sum of 0/1 columns that lies on an edge.
		if quadrants := arcQuadrants * float64(u); quadrants == float64(int(quadrants)) {
			z := powersOfI[int(quadrants)&3]
			re[i] = T(real(z))
			im[i] = T(imag(z))
		} else {
			re[i] = T(cos[i])
			im[i] = T(sin[i])
		}
	}
}
