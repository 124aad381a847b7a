package export

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/onnx"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// uint64Type is UINT64 of TensorProto.DataType.
const uint64Type onnx.Type = 13

// maxLogit keeps scaled scores, and their differences, finite in float32.
const maxLogit = 1e30

// addOutputs declares the prediction, a classifier's probabilities, and the scores.
func addOutputs(g *encoding.Graph, m *model.Model, scores string) error {
	target := m.Recipe.Target
	doubles := g.Cast(scores, onnx.Double)
	if target.Task == learner.Regress {
		amounts := g.Op("Add", g.Op("Mul", doubles, g.AddDouble(target.Deviation)), g.AddDouble(target.Mean))
		amounts = g.Op("Clip", amounts, g.AddDouble(target.GetMinPrediction()), g.AddDouble(math.MaxFloat64))
		g.Output(g.ReserveName(pipeline.PredictionColumn), g.Op("Squeeze", amounts, g.Ints(1)), onnx.Double, onnx.Rows)
	} else {
		classes, element, err := addClasses(g, target)
		if err != nil {
			return fmt.Errorf("a class of %q is not of type %s: %w", target.Name, target.Type, err)
		}
		scaled := g.Op("Mul", doubles, g.AddDouble(m.Sharpness))
		logits := g.Cast(g.Op("Clip", scaled, g.AddDouble(-maxLogit), g.AddDouble(maxLogit)), onnx.Float)
		probabilities := g.Op("Softmax", logits)
		predicted := addDecision(g, target.Decision, scores, probabilities)
		g.Output(g.ReserveName(pipeline.PredictionColumn), g.Op("Gather", classes, predicted), element, onnx.Rows)
		g.Output(g.ReserveName("probabilities"), probabilities, onnx.Float, onnx.Rows, target.Outputs())
	}
	g.Output(g.ReserveName("scores"), scores, onnx.Float, onnx.Rows, target.Outputs())
	return nil
}

// addDecision returns the index of each row's predicted class, as Decision.ApplyRule chooses it.
func addDecision(g *encoding.Graph, decision model.Decision, scores, probabilities string) string {
	if decision.Threshold > 0 {
		positive := int64(*decision.Positive)
		probability := g.Gather(probabilities, g.Constant(onnx.Int64s([]int64{positive})), 1)
		isPositive := g.Op("GreaterOrEqual", probability, g.Scalar(float32(decision.Threshold)))
		return g.Op("Where", isPositive, g.Ints(positive), g.Ints(1-positive))
	}
	if weights := decision.ClassWeights; len(weights) > 0 {
		scores = g.Op("Mul", probabilities, g.Constant(onnx.Floats(weights, len(weights))))
	}
	return g.Node("ArgMax", []string{scores}, onnx.IntAttr("axis", 1), onnx.IntAttr("keepdims", 0))
}

// addClasses returns the list of classes, in the ONNX type that suits the target's.
func addClasses(g *encoding.Graph, target model.Target) (list string, element onnx.Type, err error) {
	classes := target.Classes
	hasType := func(family string) bool { return strings.HasPrefix(target.Type, family) }
	switch {
	case hasType("bool"):
		values, err := parseAll(classes, func(class string) (int64, error) {
			truth, err := strconv.ParseBool(class)
			return map[bool]int64{true: 1}[truth], err
		})
		return g.Cast(g.Ints(values...), onnx.Bool), onnx.Bool, err
	case hasType("uint64"):
		values, err := parseAll(classes, func(class string) (int64, error) {
			value, err := strconv.ParseUint(class, 10, 64)
			return int64(value), err // the cast below restores the unsigned value
		})
		return g.Cast(g.Ints(values...), uint64Type), uint64Type, err
	case hasType("int"), hasType("uint"):
		values, err := parseAll(classes, func(class string) (int64, error) { return strconv.ParseInt(class, 10, 64) })
		return g.Ints(values...), onnx.Int64, err
	case hasType("float"), hasType("decimal"):
		values, err := parseAll(classes, func(class string) (float64, error) { return strconv.ParseFloat(class, 64) })
		return g.AddDoubles(values), onnx.Double, err
	}
	return g.Constant(onnx.Strings(classes, len(classes))), onnx.String, nil
}

func parseAll[T any](classes []string, parse func(string) (T, error)) (values []T, err error) {
	values = make([]T, len(classes))
	for i := 0; i < len(classes) && err == nil; i++ {
		values[i], err = parse(classes[i])
	}
	return values, err
}
