package metrics

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Interval returns the mean of two or more values, and the half-width of its
// 95% Student interval.
func Interval(values []float64) (mean, halfWidth float64) {
	mean, variance := meanAndVariance(values)
	return mean, student975(len(values)-1) * math.Sqrt(variance/float64(len(values)))
}

// WithinNoise reports whether the mean of paired differences, one for each
// split, is indistinguishable from 0 at the 95% level. Splits of one table share
// rows, so the variance is widened by the ratio of test to training rows
// (Nadeau and Bengio, "Inference for the Generalization Error", 2003).
func WithinNoise(differences []float64, testPerTraining float64) bool {
	mean, variance := meanAndVariance(differences)
	return math.Abs(mean) <= student975(len(differences)-1)*math.Sqrt(variance*(1/float64(len(differences))+testPerTraining))
}

func meanAndVariance(values []float64) (mean, variance float64) {
	for _, v := range values {
		mean += v
	}
	mean /= float64(len(values))
	for _, v := range values {
		variance += (v - mean) * (v - mean) / float64(len(values)-1)
	}
	return mean, variance
}

// student975 is the 0.975 quantile of Student's law.
func student975(degrees int) float64 {
	x := mathext.InvRegIncBeta(float64(degrees)/2, 0.5, 0.05)
	return math.Sqrt(float64(degrees) * (1 - x) / x)
}

// WeightReduction is Rw: how many percent fewer weights a model has than a
// perceptron with one hidden layer. Two classes need one output.
func WeightReduction(weights float64, inputs, hidden, outputs int) float64 {
	if outputs == 2 {
		outputs = 1
	}
	return 100 * (1 - weights/float64(hidden*(inputs+1)+outputs*(hidden+1)))
}
