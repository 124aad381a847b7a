package evaluation

import (
	"context"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/inference"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// Effect is the partial dependence of the prediction on one column: the mean
// prediction for a sample of rows when they all have the same value in it.
type Effect struct {
	Column string
	Kind   model.Kind
	// Either Values or Categories is set. Times are in seconds since 1970.
	Values     []float64
	Categories []string
	// Predictions holds, for each of those, the mean amount or the mean probability of Class.
	Predictions []float64
	// Class is the positive class or, if there is none, the one whose probability varies most.
	Class string
}

// The limits of the effects of one model.
const (
	maxEffectColumns    = 6
	maxEffectCategories = 10
	maxEffectRows       = 512
)

// computeEffects returns the effects of the most important columns whose values can be listed.
func computeEffects(ctx context.Context, session *inference.Session, sample *rowSample, importance []Importance) ([]Effect, error) {
	m := session.Model
	if len(m.Profiles) == 0 {
		return nil, nil
	}
	indexByName := make(map[string]int, len(m.Recipe.Columns))
	for i := range m.Recipe.Columns {
		indexByName[m.Recipe.Columns[i].Name] = i
	}
	var effects []Effect
	for _, entry := range importance {
		if len(effects) == maxEffectColumns || entry.LossIncrease <= 0 {
			break
		}
		effect, substitutions := listEffectValues(m, indexByName[entry.Column])
		if len(substitutions) < 2 {
			continue
		}
		means, err := computeMeanPredictions(ctx, session, sample, substitutions)
		if err != nil {
			return nil, err
		}
		output := inference.GetExplainedClass(&m.Recipe.Target)
		if output < 0 {
			output = findWidestRange(means)
		}
		effect.Predictions = means[output]
		if m.Recipe.Target.Task == api.Classify {
			effect.Class = m.Recipe.Target.Classes[output]
		}
		effects = append(effects, effect)
	}
	return effects, nil
}

// listEffectValues returns the values of a column's profile. A vector, and a string
// that the model holds only as a hash, have none.
func listEffectValues(m *model.Model, columnIndex int) (effect Effect, substitutions []inference.Substitution) {
	c := &m.Recipe.Columns[columnIndex]
	profile := &m.Profiles[columnIndex]
	effect = Effect{Column: c.Name, Kind: c.Kind}
	if c.Numbers() == 1 {
		effect.Values = profile.Values
		if c.Kind == cells.Time {
			effect.Values = alignTimes(profile.Values)
		}
		for _, value := range effect.Values {
			substitutions = append(substitutions, inference.Substitution{ColumnIndex: columnIndex, Number: value})
		}
	}
	if c.Tokens != nil {
		return effect, nil
	}
	categories := c.Categories
	if c.Vocabulary != nil {
		categories = c.Vocabulary.Values
	}
	for _, key := range profile.Keys[:min(len(profile.Keys), maxEffectCategories)] {
		if i := slices.IndexFunc(categories, func(category string) bool { return cells.Key(category) == key }); i >= 0 {
			effect.Categories = append(effect.Categories, categories[i])
			substitutions = append(substitutions, inference.Substitution{ColumnIndex: columnIndex, Key: key})
		}
	}
	return effect, substitutions
}

// alignTimes moves ascending times to the weekday and hour of the middle one, or else to its
// hour, if their span allows. The curve then shows the trend, and not those cycles.
func alignTimes(times []float64) []float64 {
	const day = 24 * 3600
	origin := times[len(times)/2]
	for _, period := range []float64{7 * day, day} {
		if times[len(times)-1]-times[0] < period*float64(len(times)) {
			continue
		}
		aligned := make([]float64, len(times))
		for i, time := range times {
			aligned[i] = origin + period*math.Round((time-origin)/period)
		}
		return slices.Compact(aligned)
	}
	return times
}

// computeMeanPredictions returns, for each output of the model, its mean under each of substitutions.
func computeMeanPredictions(ctx context.Context, session *inference.Session, sample *rowSample, substitutions []inference.Substitution) ([][]float64, error) {
	donors, err := session.EncodeTypicalRows(ctx, substitutions...)
	if err != nil {
		return nil, err
	}
	recipe := session.Model.Recipe
	means := make([][]float64, recipe.Target.Outputs())
	for output := range means {
		means[output] = make([]float64, len(substitutions))
	}
	mixer := encoding.NewRowMixer(recipe)
	rowCount := min(sample.inputs.Rows, maxEffectRows)
	scoredRows := 0
	consume := func(scores []float32) {
		predictions := session.Scorer.DecodeScores(scores, api.Batch{}, true)
		for row := range len(scores) / len(means) {
			index := scoredRows / rowCount
			scoredRows++
			if predictions.Values != nil {
				means[0][index] += predictions.Values[row] / float64(rowCount)
			}
			for class, probabilities := range predictions.Probabilities {
				means[class][index] += float64(probabilities[row]) / float64(rowCount)
			}
		}
	}
	err = session.Scorer.ScoreMixedRows(ctx, mixer, consume, func(queue func(), _ func() error) error {
		for i, substitution := range substitutions {
			for row := range rowCount {
				mixer.SetRow(&sample.inputs, row)
				mixer.SetColumn(substitution.ColumnIndex, &donors, i+1)
				queue()
			}
		}
		return nil
	})
	return means, err
}

func findWidestRange(series [][]float64) (widest int) {
	getRange := func(i int) float64 { return slices.Max(series[i]) - slices.Min(series[i]) }
	for i := range series {
		if getRange(i) > getRange(widest) {
			widest = i
		}
	}
	return widest
}
