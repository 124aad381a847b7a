package contract

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/learner"
)

// Limits on replies, far above real use.
const (
	maxEntries    = 1000 // options, choices, figures or settings
	maxArrays     = 100_000
	maxDimensions = 32
	maxEpochs     = math.MaxInt32
	maxStepRows   = 1 << 20
	maxMeasures   = 16
	maxSectors    = 1 << 20
	maxComponents = 1 << 16
)

const divergence = "if training diverged, try a lower learning rate"

func checkJob(job learner.Job) error {
	return cmp.Or(
		oneOf("preset", job.Preset, learner.FastPreset, learner.DefaultPreset, learner.BestPreset),
		oneOf("split", job.Split, learner.RandomSplit, learner.GroupSplit, learner.TimeSplit),
		within("the memory limit", job.Memory, 0, math.MaxInt64),
	)
}

func checkPlan(p learner.Plan, job learner.Job) error {
	if p.Typed && len(job.Columns) == 0 && job.Inputs.Width() > 0 {
		return errors.New("it asks for typed inputs, but the job has no column descriptions")
	}
	return cmp.Or(
		within("the number of survey folds", p.SurveyFolds, 0, learner.FoldCount),
		oneOf("scaling", p.Scaling, learner.Standard, learner.MinMax),
		within("the number of epochs", p.Epochs, 0, maxEpochs),
		within("the rows in a step", p.StepRows, 0, maxStepRows),
		within("the number of weights", p.Weights, 0, math.MaxInt64),
		within("the number of effective weights", p.EffectiveWeights, 0, math.MaxInt64),
		checkFigures("setting", p.Settings),
	)
}

func checkOutcome(o learner.Outcome, measures int) error {
	if measures > maxMeasures {
		return fmt.Errorf("it asked for over %d measuring passes in a row", maxMeasures)
	}
	return cmp.Or(
		oneOf("convergence", o.Convergence, "", learner.Converged, learner.NotConverged),
		checkFigures("figure", o.Figures),
		checkText("the note", o.Note),
	)
}

func checkHeldOut(heldOut *learner.HeldOut, job learner.Job, validator *learner.BatchValidator) error {
	rowCount := heldOut.RowCount()
	labels := learner.Batch{Rows: rowCount, Classes: heldOut.Classes, Targets: heldOut.Targets, Weights: heldOut.Weights}
	if err := validator.CheckLabels(labels); err != nil {
		return err
	}
	if len(heldOut.Scores) != rowCount*job.Outputs() {
		return fmt.Errorf("it has %d scores, expected %d rows x %d", len(heldOut.Scores), rowCount, job.Outputs())
	}
	for _, values := range [][]float32{heldOut.Scores, heldOut.Targets, heldOut.Weights} {
		if firstNotFinite(values) >= 0 {
			return errors.New("it holds NaN or infinity; " + divergence)
		}
	}
	if len(heldOut.Weights) > 0 && slices.Min(heldOut.Weights) <= 0 {
		return fmt.Errorf("it has the weight %v, expected weights above 0", slices.Min(heldOut.Weights))
	}
	return nil
}

func checkFigures(kind string, figures map[string]float64) error {
	for name, value := range figures {
		if err := checkLabel("the name of a "+kind, name); err != nil {
			return err
		}
		if !finite(value) {
			return fmt.Errorf("the %s %q is %v", kind, name, value)
		}
	}
	return within("the number of "+kind+"s", len(figures), 0, maxEntries)
}

func checkState(s learner.State) error {
	if err := within("the number of arrays", len(s.Arrays), 1, maxArrays); err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, a := range s.Arrays {
		if err := checkLabel("the name of an array", a.Name); err != nil {
			return err
		}
		if seen[a.Name] {
			return fmt.Errorf("two arrays are named %q", a.Name)
		}
		seen[a.Name] = true
		if err := checkArray(a); err != nil {
			return fmt.Errorf("array %q: %w", a.Name, err)
		}
	}
	return nil
}

func checkArray(a learner.Array) error {
	if a.Len() != max(len(a.Float32), len(a.Float64), len(a.Int64)) {
		return errors.New("it holds values of more than one type")
	}
	if firstNotFinite(a.Float32) >= 0 || firstNotFinite(a.Float64) >= 0 {
		return errors.New("it holds NaN or infinity; " + divergence)
	}
	if err := within("the number of dimensions", len(a.Shape), 0, maxDimensions); err != nil {
		return err
	}
	size := 1.0 // a float cannot wrap round
	for _, dimension := range a.Shape {
		size *= float64(dimension)
	}
	if len(a.Shape) > 0 && (size != float64(a.Len()) || slices.Min(a.Shape) < 0 || slices.Max(a.Shape) > math.MaxInt32) {
		return fmt.Errorf("it has shape %v but %d values", a.Shape, a.Len())
	}
	return oneOf("role", a.Role, learner.Weights, learner.Optimizer, learner.Counter)
}

func checkSums(s learner.Sums, rows int) error {
	if err := cmp.Or(within("the number of sectors", s.Sectors, 1, maxSectors), within("the number of components", s.Components, 1, maxComponents)); err != nil {
		return err
	}
	if len(s.Values) != rows*s.Components {
		return fmt.Errorf("it has %d values, not %d x %d", len(s.Values), rows, s.Components)
	}
	if slices.ContainsFunc(s.Values, func(z complex64) bool { return !finite(real(z)) || !finite(imag(z)) }) {
		return errors.New("it holds NaN or infinity")
	}
	return nil
}

// finite uses the fact that only NaN and the infinities, less themselves, are not zero.
func finite[T float32 | float64](v T) bool { return v-v == 0 } //nolint:staticcheck // as explained

func firstNotFinite[T float32 | float64](values []T) int {
	for i, v := range values {
		if !finite(v) {
			return i
		}
	}
	return -1
}

func within[T int | int64](what string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %d, outside %d to %d", what, value, least, most)
	}
	return nil
}

func oneOf[T ~string](what string, value T, allowed ...T) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("the %s is %.40q, not one of %q", what, value, allowed)
	}
	return nil
}
