package inference

import (
	"context"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/attribution"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// The scores that contributions add up to.
const (
	logOddsScore    = "log_odds"
	predictionScore = "prediction"
)

// Explanation says what the contributions of a row add up to: its score less the baseline.
type Explanation struct {
	// Score is "prediction" for a regression. Otherwise it is "log_odds": ln(p/(1-p)), where
	// p is the probability of Class, or of each row's predicted class if Class is empty.
	Score string `json:"score"`
	Class string `json:"class,omitempty"`
	// Baseline is the score of the typical row. If the class differs between rows,
	// Baselines has that score for each class instead.
	Baseline  *float64           `json:"baseline,omitempty"`
	Baselines map[string]float64 `json:"baselines,omitempty"`
}

// predictedClass is the explained class of a model that has no positive class.
const predictedClass = -1

// GetExplainedClass returns the index of the class whose score is explained for every
// row, or a negative number if there is none.
func GetExplainedClass(target *model.Target) int {
	switch {
	case target.Decision.Positive != nil:
		return *target.Decision.Positive
	case len(target.Classes) == 2:
		return 1
	}
	return predictedClass
}

// explainer computes baseline Shapley values: a column is absent from a coalition if it
// has its value of the typical row. It is safe for concurrent use.
type explainer struct {
	session *Session
	target  *model.Target
	class   int
	mixer   *encoding.RowMixer // only to be cloned
	typical api.Batch
	// baselines holds the typical row's score for each class, or the one of a regression.
	baselines []float64
}

func newExplainer(ctx context.Context, session *Session) (*explainer, error) {
	typical, err := session.EncodeTypicalRows(ctx)
	if err != nil {
		return nil, err
	}
	scores, err := session.Scorer.ComputeScores(ctx, typical)
	if err != nil {
		return nil, err
	}
	recipe := &session.Model.Recipe
	e := &explainer{
		session: session,
		target:  &recipe.Target,
		class:   GetExplainedClass(&recipe.Target),
		mixer:   encoding.NewRowMixer(*recipe),
		typical: typical,
	}
	for class := range scores {
		e.baselines = append(e.baselines, e.convertScores(scores, class))
	}
	return e, nil
}

func (e *explainer) describe() *Explanation {
	switch {
	case e.target.Task == api.Regress:
		return &Explanation{Score: predictionScore, Baseline: new(e.baselines[0])}
	case e.class != predictedClass:
		return &Explanation{Score: logOddsScore, Class: e.target.Classes[e.class], Baseline: new(e.baselines[e.class])}
	}
	baselines := make(map[string]float64, len(e.baselines))
	for class, baseline := range e.baselines {
		baselines[e.target.Classes[class]] = baseline
	}
	return &Explanation{Score: logOddsScore, Baselines: baselines}
}

// convertScores returns the explained score of a row that has the given raw scores.
func (e *explainer) convertScores(scores []float32, class int) float64 {
	inverseTemperature := e.session.Scorer.InverseTemperature
	switch len(scores) {
	case 1:
		return encoding.UnscaleTarget(e.target, scores[0])
	case 2:
		return inverseTemperature * (float64(scores[class]) - float64(scores[1-class]))
	}
	largestOther := float32(math.Inf(-1))
	for other, score := range scores {
		if other != class && score > largestOther {
			largestOther = score
		}
	}
	sum := 0.0
	for other, score := range scores {
		if other != class {
			sum += math.Exp(inverseTemperature * (float64(score) - float64(largestOther)))
		}
	}
	return float64(inverseTemperature*(float64(scores[class])-float64(largestOther))) - math.Log(sum)
}

// explainBatch passes visit the contribution of every column to each row of inputs.
// contributions is valid during the call.
func (e *explainer) explainBatch(ctx context.Context, inputs api.Batch, visit func(row int, contributions []float64)) error {
	scores, err := e.session.Scorer.ComputeScores(ctx, inputs)
	if err != nil {
		return err
	}
	b := &batchExplainer{
		explainer:     e,
		mixer:         e.mixer.Clone(),
		inputs:        inputs,
		visit:         visit,
		contributions: make([]float64, len(e.session.Model.Recipe.Columns)),
	}
	b.mixer.SetRow(&e.typical, 0)
	predicted := e.session.Scorer.DecodeScores(scores, api.Batch{}, false).Predicted
	outputCount := e.target.Outputs()
	return e.session.Scorer.ScoreMixedRows(ctx, b.mixer, b.consumeScores, func(queue func(), flush func() error) error {
		b.queue = queue
		b.flush = flush
		for row := range inputs.Rows {
			class := max(e.class, 0)
			if e.class == predictedClass && predicted != nil {
				class = int(predicted[row])
			}
			if err := b.addRow(row, class, e.convertScores(scores[row*outputCount:][:outputCount], class)); err != nil {
				return err
			}
		}
		return b.finishPendingRows()
	})
}

// maxPendingScores bounds the scores that wait for their rows to be finished.
const maxPendingScores = 1 << 16

// batchExplainer is the state of one call of explainBatch. It implements attribution.Game
// for the current row, so that the coalitions of many rows share each call to the learner.
type batchExplainer struct {
	*explainer
	mixer  *encoding.RowMixer
	inputs api.Batch
	visit  func(row int, contributions []float64)
	queue  func()
	flush  func() error

	current rowGame
	pending []rowGame
	// classes holds the explained class of each requested score, and scores those that have arrived.
	classes               []int32
	scores                []float64
	values, contributions []float64
}

// rowGame is the game of one row. Its players are the columns that differ from the
// typical row's, since the Shapley value of any other is 0.
type rowGame struct {
	row, class    int
	score         float64
	columnIndices []int
}

// SetPlayer implements attribution.Game.
func (b *batchExplainer) SetPlayer(player int, isPresent bool) {
	if isPresent {
		b.mixer.SetColumn(b.current.columnIndices[player], &b.inputs, b.current.row)
	} else {
		b.mixer.SetColumn(b.current.columnIndices[player], &b.typical, 0)
	}
}

// RequestScore implements attribution.Game.
func (b *batchExplainer) RequestScore() {
	b.classes = append(b.classes, int32(b.current.class))
	b.queue()
}

func (b *batchExplainer) consumeScores(scores []float32) {
	for rowScores := range slices.Chunk(scores, len(b.baselines)) {
		b.scores = append(b.scores, b.convertScores(rowScores, int(b.classes[len(b.scores)])))
	}
}

// collectScores returns the scores that were requested since its last call. They are valid until the next request.
func (b *batchExplainer) collectScores() ([]float64, error) {
	err := b.flush()
	scores := b.scores
	b.scores = b.scores[:0]
	b.classes = b.classes[:0]
	return scores, err
}

func (b *batchExplainer) addRow(row, class int, score float64) error {
	game := rowGame{row: row, class: class, score: score}
	for columnIndex := range b.contributions {
		if !b.mixer.HasColumn(columnIndex, &b.inputs, row) {
			game.columnIndices = append(game.columnIndices, columnIndex)
		}
	}
	isWide := len(game.columnIndices) > attribution.MaxPlanPlayers
	if isWide || len(b.classes) > maxPendingScores {
		if err := b.finishPendingRows(); err != nil {
			return err
		}
	}
	b.current = game
	if !isWide {
		attribution.GetPlan(len(game.columnIndices)).RequestScores(b)
		b.pending = append(b.pending, game)
		return nil
	}
	err := attribution.EstimateByBisection(b.resizeValues(game), b, b.collectScores, b.baselines[class], score)
	if err == nil {
		b.reportValues(game)
	}
	return err
}

func (b *batchExplainer) finishPendingRows() error {
	scores, err := b.collectScores()
	if err != nil {
		return err
	}
	for _, game := range b.pending {
		scores = attribution.GetPlan(len(game.columnIndices)).Estimate(b.resizeValues(game), scores, b.baselines[game.class], game.score)
		b.reportValues(game)
	}
	b.pending = b.pending[:0]
	return nil
}

func (b *batchExplainer) resizeValues(game rowGame) []float64 {
	b.values = slices.Grow(b.values[:0], len(game.columnIndices))[:len(game.columnIndices)]
	return b.values
}

func (b *batchExplainer) reportValues(game rowGame) {
	clear(b.contributions)
	for player, columnIndex := range game.columnIndices {
		b.contributions[columnIndex] = b.values[player]
	}
	b.visit(game.row, b.contributions)
}
