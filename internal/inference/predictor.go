package inference

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/drift"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// maxCachedStages is the number of schemas whose stages a predictor keeps.
const maxCachedStages = 8

var errClosed = errors.New("the predictor is closed")

// Predictor applies a model to single records and rows. It is safe for concurrent use.
type Predictor struct {
	session      *Session
	learners     learnerPool
	options      Options
	readOptions  arrowio.Options
	getRowScorer func() (*rowScorer, error)
	// outputNames are the columns of a result, after the kept ones.
	outputNames []string
	// probe is a row that every learner of the model can score.
	probe api.Batch
	// explanationSlots, if not nil, bounds the calls that hold a full batch of mixed rows.
	explanationSlots chan struct{}

	rowCount atomic.Int64

	closeLock sync.RWMutex // held for reading during each call
	isClosed  bool

	// stages holds the most recently added first. A slice is never changed once it is stored.
	stages atomic.Pointer[[]boundStage]
}

type boundStage struct {
	schema  *arrow.Schema
	hasKeep bool
	stage   pipeline.Stage
}

// OpenPredictor starts the learner of m, and checks that it can score a row. The caller closes the predictor.
func OpenPredictor(ctx context.Context, environment engine.Environment, m *model.Model, options Options) (*Predictor, error) {
	if options.MaxDrift != 0 {
		return nil, option.Errorf("%s applies at the end of the data, and a predictor has none: read its drift instead", option.MaxDrift)
	}
	m, err := options.Prepare(m)
	if err != nil {
		return nil, err
	}
	p := &Predictor{options: options, readOptions: engine.GetRecipeReadOptions(m.Recipe)}
	p.stages.Store(new([]boundStage))
	environment.ApplyReadSettings(&p.readOptions)
	p.getRowScorer = sync.OnceValues(p.newRowScorer)
	if options.ReasonCount > 0 {
		p.explanationSlots = make(chan struct{}, environment.WorkerCount()+1)
	}
	// Batches stay out of the plugin's shared memory, which a restart unmaps.
	p.session = newSession(m, pipeline.NewScorer(m.Recipe, &p.learners, nil))
	p.session.Scorer.IsLearnerConcurrent = true
	if p.probe, err = p.session.EncodeTypicalRows(ctx); err != nil {
		return nil, err
	}
	err = p.learners.open(ctx, environment.WorkerCount(), environment.Logger, func(ctx context.Context) (engine.Learner, error) {
		return p.startProbedLearner(ctx, environment)
	})
	if err != nil {
		return nil, err
	}
	if err := p.prepareOutput(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// startProbedLearner fails for a learner that starts but cannot score, so that no call waits for its restarts.
func (p *Predictor) startProbedLearner(ctx context.Context, environment engine.Environment) (engine.Learner, error) {
	l, err := startLearner(ctx, environment, p.session.Model, p.options.LearnerPath)
	if err != nil {
		return nil, err
	}
	if err := l.Predict(ctx, p.probe, make([]float32, p.session.Model.Recipe.Target.Outputs())); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// prepareOutput checks the options, and finds the output's columns, by predicting no rows.
func (p *Predictor) prepareOutput(ctx context.Context) error {
	if err := p.session.PrepareStages(ctx, p.options); err != nil {
		return err
	}
	var builder records.Builder
	for _, name := range p.readOptions.Only {
		builder.Add(name, array.NewNull(0))
	}
	empty := builder.Build(0)
	defer empty.Release()
	output, err := p.predict(ctx, empty, false)
	if err != nil {
		return err
	}
	defer output.Release()
	for i := range int(output.NumCols()) {
		p.outputNames = append(p.outputNames, output.ColumnName(i))
	}
	return nil
}

// Predict returns the kept columns and the predictions for record.
func (p *Predictor) Predict(ctx context.Context, record arrow.Record) (arrow.Record, error) {
	return p.predict(ctx, record, len(p.options.Keep) > 0)
}

func (p *Predictor) predict(ctx context.Context, record arrow.Record, hasKeep bool) (output arrow.Record, err error) {
	stage, err := p.getStage(record.Schema(), hasKeep)
	if err != nil {
		return nil, err
	}
	err = p.runCall(ctx, record, func(ctx context.Context, record arrow.Record) (err error) {
		output, err = stage.Apply(ctx, record)
		return err
	})
	return output, err
}

// runCall passes score the rows of record as the model reads them, while p cannot close.
func (p *Predictor) runCall(ctx context.Context, record arrow.Record, score func(context.Context, arrow.Record) error) error {
	p.closeLock.RLock()
	defer p.closeLock.RUnlock()
	if p.isClosed {
		return errClosed
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if p.explanationSlots != nil {
		select {
		case p.explanationSlots <- struct{}{}:
			defer func() { <-p.explanationSlots }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	record = arrowio.ReplaceNAValues(record, p.readOptions.NAValues)
	defer record.Release()
	firstRow := p.rowCount.Add(record.NumRows()) - record.NumRows()
	return score(records.WithFirstRow(ctx, firstRow), record)
}

func (p *Predictor) getStage(schema *arrow.Schema, hasKeep bool) (pipeline.Stage, error) {
	cached := *p.stages.Load()
	for _, bound := range cached {
		if bound.hasKeep == hasKeep && bound.schema.Equal(schema) {
			return bound.stage, nil
		}
	}
	options := p.options
	if !hasKeep {
		options.Keep = nil
	}
	stage, err := p.session.NewStage(schema, options)
	if err != nil {
		return nil, err
	}
	p.readOptions.CheckTimeZones(schema.Fields())
	// If two goroutines store at once, one stage is only built again.
	p.stages.Store(new(append([]boundStage{{schema, hasKeep, stage}}, cached[:min(len(cached), maxCachedStages-1)]...)))
	return stage, nil
}

// Ping scores a row that no count includes.
func (p *Predictor) Ping(ctx context.Context) error {
	p.closeLock.RLock()
	defer p.closeLock.RUnlock()
	if p.isClosed {
		return errClosed
	}
	_, err := p.session.Scorer.ComputeScores(ctx, p.probe)
	return err
}

// GetOutputNames returns the columns of a result, after the kept ones. The caller must not change them.
func (p *Predictor) GetOutputNames() []string { return p.outputNames }

// GetRestartCount returns the number of times that a learner has died.
func (p *Predictor) GetRestartCount() int64 { return p.learners.deathCount.Load() }

// GetImputationCounts returns the counts of all rows so far.
func (p *Predictor) GetImputationCounts() []model.ImputationCount {
	return p.session.Counter.GetCounts()
}

// GetDrift is Session.GetDrift for all rows so far.
func (p *Predictor) GetDrift() []drift.Column { return p.session.GetDrift() }

// GetExplanation is Session.GetExplanation.
func (p *Predictor) GetExplanation() *Explanation { return p.session.GetExplanation() }

// Close waits for the calls in progress, and stops the learner.
func (p *Predictor) Close() error {
	p.closeLock.Lock()
	defer p.closeLock.Unlock()
	p.isClosed = true
	return p.learners.Close()
}
