package inference

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/drift"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// Stream is a reader of results. Its last Release stops its learner and closes its files.
type Stream struct {
	array.RecordReader
	environment    engine.Environment
	source         *engine.Source
	counter        *encoding.ImputationCounter
	session        *Session // nil for a transform
	closeSession   func()
	maxDrift       float64
	driftErr       error
	referenceCount atomic.Int64
}

// Predict returns the predictions of m for the rows of data, in order.
func Predict(ctx context.Context, environment engine.Environment, m *model.Model, data engine.Data, options Options) (*Stream, error) {
	m, err := options.Prepare(m)
	if err != nil {
		return nil, err
	}
	pending := OpenAsync(ctx, environment, m, options.LearnerPath)
	s := &Stream{environment: environment, closeSession: pending.Close, maxDrift: options.MaxDrift}
	return s.start(ctx, m, data, options, func(schema *arrow.Schema) (pipeline.Stage, error) {
		session, err := pending.Wait()
		if err != nil {
			return nil, err
		}
		s.counter = session.Counter
		s.session = session
		if err := session.PrepareStages(ctx, options); err != nil {
			return nil, err
		}
		return session.NewStage(schema, options)
	})
}

// Transform returns the inputs that the learner of m gets for the rows of data.
func Transform(ctx context.Context, environment engine.Environment, m *model.Model, data engine.Data, options Options) (*Stream, error) {
	s := &Stream{environment: environment, closeSession: func() {}, counter: encoding.NewImputationCounter(m.Recipe)}
	return s.start(ctx, m, data, options, func(schema *arrow.Schema) (pipeline.Stage, error) {
		chain, err := pipeline.NewChain(m.Recipe, s.counter).WithEncoder(m.Recipe, schema)
		if err != nil {
			return nil, err
		}
		names := m.Recipe.AllInputNames()
		for i := range names {
			for slices.Contains(options.Keep, names[i]) {
				names[i] += "_scaled"
			}
		}
		return pipeline.NewKeep(append(chain, pipeline.NewUnstack(names)), schema, options.Keep)
	})
}

// start runs the stage from newStage over data. If it fails, it closes s.
func (s *Stream) start(ctx context.Context, m *model.Model, data engine.Data, options Options,
	newStage func(*arrow.Schema) (pipeline.Stage, error),
) (_ *Stream, err error) {
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	readOptions := engine.GetRecipeReadOptions(m.Recipe, options.Keep...)
	readOptions.Stream = true
	if s.source, err = s.environment.Open(ctx, data, readOptions); err != nil {
		return nil, err
	}
	reader, err := s.source.Read(ctx, readOptions.Only)
	if err != nil {
		return nil, err
	}
	stage, err := newStage(reader.Schema())
	if err != nil {
		return nil, err
	}
	if s.RecordReader, err = pipeline.Run(ctx, reader, s.environment.WorkerCount()+1, stage); err != nil {
		return nil, err
	}
	s.referenceCount.Store(1)
	return s, nil
}

// GetImputationCounts returns the counts of the rows so far.
func (s *Stream) GetImputationCounts() []model.ImputationCount { return s.counter.GetCounts() }

// GetDrift is Session.GetDrift for the rows so far.
func (s *Stream) GetDrift() []drift.Column {
	if s.session == nil {
		return nil
	}
	return s.session.GetDrift()
}

// GetExplanation is Session.GetExplanation.
func (s *Stream) GetExplanation() *Explanation {
	if s.session == nil {
		return nil
	}
	return s.session.GetExplanation()
}

// Next implements array.RecordReader. After the last row, it checks the limit on drift.
func (s *Stream) Next() bool {
	if s.RecordReader.Next() {
		return true
	}
	if s.maxDrift > 0 && s.RecordReader.Err() == nil {
		s.driftErr = drift.CheckLimit(s.GetDrift(), s.maxDrift)
	}
	return false
}

// Err implements array.RecordReader.
func (s *Stream) Err() error { return cmp.Or(s.driftErr, s.RecordReader.Err()) }

// Retain implements array.RecordReader.
func (s *Stream) Retain() { s.referenceCount.Add(1) }

// Release implements array.RecordReader.
func (s *Stream) Release() {
	if s.referenceCount.Add(-1) == 0 {
		s.RecordReader.Release()
		s.close()
	}
}

func (s *Stream) close() {
	s.source.Close()
	s.closeSession()
}

// WriteFile writes the remaining rows to path, which appears whole or not at all.
// It returns their number, and that of the CSV cells that were escaped.
func (s *Stream) WriteFile(ctx context.Context, path string, options arrowio.WriteOptions) (rowCount, escapedCount int64, err error) {
	if err := s.source.RefuseOverwrite(path); err != nil {
		return 0, 0, err
	}
	options.Threads = s.environment.ThreadCount
	options.Deferred = s.maxDrift > 0
	output, err := arrowio.Create(ctx, path, s.Schema(), options)
	if err != nil {
		return 0, 0, err
	}
	defer output.Abort()
	totalRows := s.source.RowCount()
	for s.Next() {
		if err := output.Write(s.Record()); err != nil {
			return 0, 0, err
		}
		rowCount += s.Record().NumRows()
		s.environment.ReportProgress(engine.Progress{Phase: "scoring", Done: rowCount, Total: totalRows})
	}
	if err := s.Err(); err != nil {
		return 0, 0, err
	}
	err = output.Commit()
	return rowCount, output.Escaped(), err
}
