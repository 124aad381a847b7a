package minibatch_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/bcmvn"
	"github.com/arrowfit/arrowfit/plugins/mvn"
	"github.com/arrowfit/arrowfit/plugins/snp"
)

// variant is a network with the options that select one of its layouts.
type variant struct {
	name       string
	newLearner func() learner.Learner
	options    map[string]string
}

var (
	autoSNP  = variant{"snp", snp.NewNetwork, nil}
	wideSNP  = variant{"wide snp", snp.NewNetwork, map[string]string{"architecture": "wide"}}
	deepSNP  = variant{"deep snp", snp.NewNetwork, map[string]string{"architecture": "deep", "members": "2"}}
	variants = []variant{
		wideSNP,
		deepSNP,
		{"wide mvn", mvn.NewNetwork, map[string]string{"architecture": "wide"}},
		{"deep mvn", mvn.NewNetwork, map[string]string{"architecture": "deep", "members": "1"}},
		{"wide bcmvn", bcmvn.NewNetwork, map[string]string{"architecture": "wide"}},
		{"straight bcmvn", bcmvn.NewNetwork, map[string]string{"architecture": "wide", "scale": "0"}},
		{"deep bcmvn", bcmvn.NewNetwork, map[string]string{"architecture": "deep", "members": "1"}},
	}
)

var convolutionalVariants = []variant{
	{"convolutional mvn", mvn.NewNetwork, map[string]string{"architecture": "convolutional", "members": "1"}},
	{"convolutional bcmvn", bcmvn.NewNetwork, map[string]string{"architecture": "convolutional", "members": "1"}},
}

// getMixedSpec returns rows with every kind of column that the variant reads.
func (v variant) getMixedSpec() tableSpec {
	spec := mixedSpec
	if v.options["architecture"] == "convolutional" {
		spec.inputs.Complex, spec.inputs.Bicomplex, spec.sequenceLength = 11, 11, 10
	}
	return spec
}

// forEachVariant runs test for the variants that take any columns, and for those of extra.
func forEachVariant(t *testing.T, test func(t *testing.T, v variant), extra ...variant) {
	for _, v := range slices.Concat(variants, extra) {
		t.Run(v.name, func(t *testing.T) { test(t, v) })
	}
}

// tableSpec describes generated rows: normal numbers, uniform categories and texts of three tokens.
type tableSpec struct {
	inputs learner.Inputs
	// sequenceLength, if set, joins that many of the last complex numbers into one column, and likewise the bicomplex ones.
	sequenceLength int
	// cardinalities has an entry for each category column.
	cardinalities []int
	hasText       bool
	// classCount is 0 for regression.
	classCount int
	getLabel   func(row learner.Batch, random *rand.Rand) float32
}

const vocabularySize = 30

var mixedSpec = tableSpec{
	inputs: learner.Inputs{Real: 3, Complex: 2, Bicomplex: 2}, cardinalities: []int{5, 40}, hasText: true,
	classCount: 3, getLabel: getThreeWayLabel,
}

func toFloat(condition bool) float32 {
	if condition {
		return 1
	}
	return 0
}

func getXORLabel(row learner.Batch, _ *rand.Rand) float32 {
	return toFloat(row.Features[0]*row.Features[1] > 0)
}

func getThreeWayLabel(row learner.Batch, _ *rand.Rand) float32 {
	return getXORLabel(row, nil) + toFloat(row.Features[2] > 0)
}

func (s tableSpec) withClassCount(classCount int) tableSpec {
	s.classCount = classCount
	return s
}

func (s tableSpec) listColumns() (columns []learner.Column) {
	offset := 0
	addDense := func(kind learner.Kind, count, cardinality int) {
		for i := 0; i < count; {
			c := learner.Column{Name: fmt.Sprint(kind, i), Kind: kind, Cardinality: cardinality, Offset: offset}
			if kind != learner.NumberKind && i == count-s.sequenceLength {
				c.Length = s.sequenceLength
			}
			columns = append(columns, c)
			offset += c.Width()
			i += max(c.Length, 1)
		}
	}
	addDense(learner.NumberKind, s.inputs.Real, learner.MaxKnots)
	addDense(learner.ComplexKind, s.inputs.Complex, 0)
	addDense(learner.BicomplexKind, s.inputs.Bicomplex, 0)
	for i, cardinality := range s.cardinalities {
		columns = append(columns, learner.Column{Name: fmt.Sprint("category", i), Kind: learner.CategoryKind, Cardinality: cardinality, Offset: i})
	}
	if s.hasText {
		columns = append(columns, learner.Column{Name: "text", Kind: learner.TextKind, Cardinality: vocabularySize})
	}
	return columns
}

// table is generated rows with every typed input, but without the maximum.
type table struct {
	tableSpec
	rows learner.Batch
}

func (s tableSpec) generate(seed uint64, rowCount int) *table {
	random := rand.New(rand.NewPCG(seed, 0))
	d := &table{tableSpec: s}
	for range rowCount {
		row := learner.Batch{Rows: 1, Width: s.inputs.Width(), Folds: []int32{random.Int32N(learner.FoldCount)}}
		for i := range row.Width {
			value := random.NormFloat64()
			row.Features = append(row.Features, float32(value))
			if i < s.inputs.Real {
				row.Ranks = append(row.Ranks, float32((1+math.Erf(value/math.Sqrt2))/2))
			}
		}
		for _, cardinality := range s.cardinalities {
			row.Categories = append(row.Categories, random.Int32N(int32(cardinality)))
		}
		if s.hasText {
			row.TokenOffsets = []int32{0, 3}
			for _, token := range random.Perm(vocabularySize)[:3] {
				row.Tokens = append(row.Tokens, int32(token))
				row.TokenWeights = append(row.TokenWeights, float32(1/math.Sqrt(3)))
			}
		}
		if label := s.getLabel(row, random); s.classCount == 0 {
			row.Targets = []float32{label}
		} else {
			row.Classes = []int32{int32(label)}
		}
		d.rows.Append(row)
	}
	return d
}

func (d *table) setWeights(getWeight func(row int) float32) *table {
	for i := range d.rows.Rows {
		d.rows.Weights = append(d.rows.Weights, getWeight(i))
	}
	return d
}

// selectRows returns some rows as a host would send them under plan.
func (d *table) selectRows(plan learner.Plan, indices []int) (rows learner.Batch) {
	for _, i := range indices {
		row := d.rows.Slice(i, i+1)
		if plan.ExtendMax {
			row.Features = append(slices.Clone(row.Features), slices.Max(row.Features))
			row.Width++
		}
		if !plan.Ranks {
			row.Ranks = nil
		}
		if !plan.Folds {
			row.Folds = nil
		}
		rows.Append(row)
	}
	return rows
}

// shuffle returns epochs of the rows, end to end.
func (d *table) shuffle(plan learner.Plan, epochCount int) learner.Batch {
	random := rand.New(rand.NewPCG(1, 2))
	var order []int
	for range epochCount {
		order = append(order, random.Perm(d.rows.Rows)...)
	}
	return d.selectRows(plan, order)
}

// newJob returns a fresh job on the table. The options are names and values in turn.
func (v variant) newJob(t testing.TB, d *table, options ...string) learner.Job {
	given := map[string]string{}
	maps.Copy(given, v.options)
	for pair := range slices.Chunk(options, 2) {
		given[pair[0]] = pair[1]
	}
	values, err := v.newLearner().Describe().Resolve(given)
	requireNoError(t, err)
	job := learner.Job{
		Mode: learner.Fresh, Options: values, Seed: 7, Task: learner.Regress,
		Inputs: d.inputs, Columns: d.listColumns(), Rows: int64(d.rows.Rows), Threads: 1,
	}
	if d.classCount > 0 {
		job.Task = learner.Classify
		job.Classes = make([]string, d.classCount)
	}
	return job
}

// session is a learner with a job.
type session struct {
	learner.Learner
	t       testing.TB
	job     learner.Job
	plan    learner.Plan
	outcome learner.Outcome
	isDone  bool
}

func (v variant) start(t testing.TB, job learner.Job) *session {
	t.Helper()
	s := &session{Learner: v.newLearner(), t: t, job: job}
	var err error
	s.plan, err = s.Start(t.Context(), job)
	requireNoError(t, err)
	return s
}

// survey runs the survey, if the plan has one.
func (s *session) survey(d *table) *session {
	if s.plan.Survey {
		rows := d.shuffle(s.plan, 1)
		rows.Measuring = true
		s.train(rows)
		s.plan = *s.endPass().Plan
	}
	return s
}

func (s *session) train(rows learner.Batch) float64 {
	s.t.Helper()
	loss, err := s.Train(s.t.Context(), rows)
	if s.isDone = errors.Is(err, learner.ErrDone); !s.isDone {
		requireNoError(s.t, err)
	}
	return loss
}

func (s *session) endPass() learner.Outcome {
	outcome, err := s.EndPass(s.t.Context())
	requireNoError(s.t, err)
	return outcome
}

func (s *session) fit(d *table) *session {
	s.survey(d)
	s.train(d.shuffle(s.plan, max(s.plan.Epochs, 1)))
	s.outcome = s.endPass()
	return s
}

func (s *session) predict(rows learner.Batch) []float32 {
	scores := make([]float32, rows.Rows*s.job.Outputs())
	requireNoError(s.t, s.Predict(s.t.Context(), rows, scores))
	return scores
}

// getCheckpoint returns a copy of the whole state.
func (s *session) getCheckpoint() learner.State {
	state, err := s.State(s.t.Context())
	requireNoError(s.t, err)
	for i := range state.Arrays {
		state.Arrays[i].Float32 = slices.Clone(state.Arrays[i].Float32)
	}
	return state
}

// getModel returns the state as a model file holds it.
func (s *session) getModel() learner.State {
	state := s.getCheckpoint()
	state.Arrays = slices.DeleteFunc(state.Arrays, func(a learner.Array) bool { return a.Role == learner.Optimizer })
	return state
}

func (s *session) getSetting(name string) float64 {
	array, found := s.getModel().Find("ensemble1.setting." + name)
	if !found {
		s.t.Fatalf("the state has no setting %q", name)
	}
	return array.Float64[0]
}

func (s *session) computeAccuracy(d *table) (accuracy float64) {
	rows := d.shuffle(s.plan, 1)
	for i, scores := range slices.Collect(slices.Chunk(s.predict(rows), d.classCount)) {
		accuracy += float64(toFloat(slices.Index(scores, slices.Max(scores)) == int(rows.Classes[i]))) / float64(rows.Rows)
	}
	return accuracy
}

// computeLoss returns the mean weighted loss, against labels smoothed by that much.
func (s *session) computeLoss(rows learner.Batch, smoothing float64) (mean float64) {
	for i, scores := range slices.Collect(slices.Chunk(s.predict(rows), s.job.Outputs())) {
		var loss float64
		if s.job.Task == learner.Regress {
			loss = math.Pow(float64(scores[0]-rows.Targets[i]), 2) / 2
		} else {
			var sum float64
			for _, score := range scores {
				sum += math.Exp(float64(score))
				loss -= smoothing / float64(len(scores)) * float64(score)
			}
			loss += math.Log(sum) - (1-smoothing)*float64(scores[rows.Classes[i]])
		}
		mean += float64(rows.Weight(i)) * loss / float64(rows.Rows)
	}
	return mean
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
