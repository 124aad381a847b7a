// Package inference applies a trained model to records and to streams of them.
package inference

import (
	"context"
	"errors"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/drift"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// Session is a model whose learner is started for predicting.
type Session struct {
	Model *model.Model
	// Learner is nil in the session of a Predictor, whose Scorer calls a pool of them.
	Learner engine.Learner
	Scorer  *pipeline.Scorer
	// Counter counts the imputed values of all the rows that NewChain's chains have seen.
	Counter *encoding.ImputationCounter
	chain   pipeline.Chain
	// monitor, which may be nil, sees the same rows. getUncountedChain's chain affects neither.
	monitor           *drift.Monitor
	getUncountedChain func() pipeline.Chain
	// explainer is set by PrepareStages, if the options ask for explanations.
	explainer *explainer
}

// Open starts the learner of m, or the one at learnerPath if that is not empty. The caller closes the session.
func Open(ctx context.Context, environment engine.Environment, m *model.Model, learnerPath string) (*Session, error) {
	l, err := startLearner(ctx, environment, m, learnerPath)
	if err != nil {
		return nil, err
	}
	return NewSession(m, l), nil
}

func startLearner(ctx context.Context, environment engine.Environment, m *model.Model, learnerPath string) (engine.Learner, error) {
	if m.Checkpoint != nil {
		return nil, errors.New("this is the checkpoint of an unfinished run, not a model: run its train command again to finish it")
	}
	l, err := environment.LaunchForModel(ctx, m, learnerPath)
	if err != nil {
		return nil, err
	}
	if err := engine.StartPrediction(ctx, l, m, environment.ThreadCount); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// NewSession returns the session of a learner that already holds the weights of m.
func NewSession(m *model.Model, l engine.Learner) *Session {
	s := newSession(m, pipeline.NewScorer(m.Recipe, l, l.Buffer))
	s.Learner = l
	return s
}

func newSession(m *model.Model, scorer *pipeline.Scorer) *Session {
	s := &Session{Model: m, Scorer: scorer, Counter: encoding.NewImputationCounter(m.Recipe)}
	s.Scorer.InverseTemperature = m.Sharpness
	s.chain = pipeline.NewChain(m.Recipe, s.Counter)
	s.monitor = drift.NewMonitor(m)
	s.getUncountedChain = sync.OnceValue(func() pipeline.Chain { return pipeline.NewChain(m.Recipe, nil) })
	return s
}

// NewChain returns the stages from records of the given schema to the learner's inputs.
func (s *Session) NewChain(schema *arrow.Schema) (pipeline.Chain, error) {
	chain, err := s.chain.WithEncoder(s.Model.Recipe, schema)
	if err != nil || s.monitor == nil {
		return chain, err
	}
	return chain.WithObserver(s.monitor.Observe), nil
}

// GetDrift returns the drift of each column in the rows that NewChain's chains have
// seen. It returns nil if there are none, or the model has no profiles.
func (s *Session) GetDrift() []drift.Column { return s.monitor.GetDrift(s.Counter.GetCounts()) }

// PrepareStages does the work that all the stages with the given options share. It precedes NewStage.
func (s *Session) PrepareStages(ctx context.Context, options Options) (err error) {
	if options.ReasonCount > 0 {
		s.explainer, err = newExplainer(ctx, s)
	}
	return err
}

// GetExplanation describes the contributions that NewStage's stages give, or returns nil if they give none.
func (s *Session) GetExplanation() *Explanation {
	if s.explainer == nil {
		return nil
	}
	return s.explainer.describe()
}

// NewStage returns the predict stage for records of the given schema.
func (s *Session) NewStage(schema *arrow.Schema, options Options) (pipeline.Stage, error) {
	chain, err := s.NewChain(schema)
	if err != nil {
		return nil, err
	}
	stage, err := pipeline.NewPredictor(s.Scorer, chain, options.PredictOptions)
	if err == nil && options.ReasonCount > 0 {
		stage, err = s.newReasonStage(stage, schema, options.ReasonCount)
	}
	if err != nil {
		return nil, err
	}
	return pipeline.NewKeep(stage, schema, options.Keep)
}

// Close stops the learner.
func (s *Session) Close() error { return s.Learner.Close() }

// Options says how to apply a model.
type Options struct {
	pipeline.PredictOptions
	// LearnerPath is the path of the model's plugin, if that is not installed.
	LearnerPath string
	// Keep lists input columns to copy to the output.
	Keep []string
	// Threshold, if not 0, overrides that of the model.
	Threshold float64
	// ReasonCount is the number of columns to give as each row's explanation.
	ReasonCount int
	// MaxDrift, if not 0, is the highest PSI with which a Stream ends without an error.
	MaxDrift float64
}

// checkMonitoring returns an error if ReasonCount or MaxDrift is invalid for m.
func (o Options) checkMonitoring(m *model.Model) error {
	switch {
	case o.ReasonCount < 0:
		return option.Errorf("%s %d: it must be a positive number of columns, such as 3", option.Explain, o.ReasonCount)
	case !(o.MaxDrift >= 0):
		return option.Errorf("%s %g: it must be a population stability index above 0, such as 0.25", option.MaxDrift, o.MaxDrift)
	case o.MaxDrift > 0 && len(m.Profiles) == 0:
		return option.Hintf("%s needs the training distribution, and the model has none, since it was trained by an earlier version: "+
			"train it again, or continue it on recent rows with %s", option.MaxDrift, option.From)
	}
	return nil
}

// PendingSession is a Session that starts while the caller opens its data.
type PendingSession struct {
	// Wait returns the result of Open. It may be repeated.
	Wait func() (*Session, error)
}

// OpenAsync is Open in a goroutine. The caller closes the result.
func OpenAsync(ctx context.Context, environment engine.Environment, m *model.Model, learnerPath string) PendingSession {
	wait := sync.OnceValues(func() (*Session, error) { return Open(ctx, environment, m, learnerPath) })
	go wait() //nolint:errcheck // later calls return the error
	return PendingSession{wait}
}

// Close waits for the session, and closes it.
func (p PendingSession) Close() {
	if session, err := p.Wait(); err == nil {
		session.Close()
	}
}
