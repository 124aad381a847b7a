// Package pipeserver answers the Python package's prediction requests on a pair of pipes.
//
// A frame is two little-endian uint32 lengths, then a header and a body of those lengths.
// The body of the first request is a model file. Every later request has a JSON header
// (requestOptions) and an Arrow stream of rows. Each request gets one response, whose
// header is empty or JSON (status), and whose body is an Arrow stream of predictions.
// The protocol is private: both sides ship together.
package pipeserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/drift"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/model"
)

// maxPredictors bounds the sets of options that have a running learner.
const maxPredictors = 4

// requestOptions holds flags of predict, under their names.
type requestOptions struct {
	Probabilities bool    `json:"probabilities"`
	Threshold     float64 `json:"threshold"`
	Interval      float64 `json:"interval"`
	Explain       int     `json:"explain"`
}

type status struct {
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

type predictor struct {
	*arrowfit.Predictor
	rowCount int64
	// nextDriftCheck is a row count. It doubles at each check, so that few requests pay for one.
	nextDriftCheck int64
}

type server struct {
	model          *model.Model
	options        arrowfit.PredictOptions
	readOptions    arrowio.Options
	predictors     map[string]*predictor // by request header
	driftedColumns map[string]bool
}

// Serve answers requests until input ends. formatError gives the text of a request's error.
func Serve(ctx context.Context, input io.Reader, output io.Writer, options arrowfit.PredictOptions, formatError func(error) string) error {
	reader := bufio.NewReader(input)
	_, content, err := readFrame(reader)
	if err != nil {
		return fmt.Errorf("reading the model: %w", err)
	}
	m, err := model.Decode(content)
	if err != nil {
		return err
	}
	s := &server{
		model:          m,
		options:        options,
		readOptions:    engine.GetRecipeReadOptions(m.Recipe),
		predictors:     map[string]*predictor{},
		driftedColumns: map[string]bool{},
	}
	s.readOptions.Threads = 1
	defer s.closePredictors()
	if err := writeFrame(output, status{}, nil); err != nil {
		return err
	}
	for {
		header, body, err := readFrame(reader)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		var result status
		var predictions bytes.Buffer
		result.Warnings, err = s.handleRequest(ctx, header, body, &predictions)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			result.Error = formatError(err)
		}
		if err := writeFrame(output, result, predictions.Bytes()); err != nil {
			return err
		}
	}
}

func (s *server) handleRequest(ctx context.Context, header, body []byte, output io.Writer) (warnings []string, err error) {
	p, err := s.getPredictor(ctx, header)
	if err != nil {
		return nil, err
	}
	reader, release, err := openRows(ctx, body, s.readOptions)
	if err != nil {
		return nil, err
	}
	defer release()
	var writer *ipc.Writer
	var rowCount int64
	for reader.Next() {
		predictions, err := p.Predict(ctx, reader.Record())
		if err != nil {
			return nil, records.OffsetErrorRow(err, rowCount)
		}
		if writer == nil {
			writer = ipc.NewWriter(output, ipc.WithSchema(predictions.Schema()))
		}
		rowCount += predictions.NumRows()
		err = writer.Write(predictions)
		predictions.Release()
		if err != nil {
			return nil, err
		}
	}
	if err := reader.Err(); err != nil {
		return nil, err
	}
	if rowCount == 0 {
		return nil, errors.New("the request has no rows")
	}
	p.rowCount += rowCount
	return s.collectDriftWarnings(p), writer.Close()
}

// collectDriftWarnings returns a warning for each column that has drifted and had none so far.
func (s *server) collectDriftWarnings(p *predictor) []string {
	if p.rowCount < p.nextDriftCheck {
		return nil
	}
	p.nextDriftCheck = 2 * p.rowCount
	var warnings []string
	for _, column := range drift.ListDrifted(p.Drift()) {
		if !s.driftedColumns[column.Column] {
			s.driftedColumns[column.Column] = true
			warnings = append(warnings, fmt.Sprintf("drift in column %q: %s", column.Column, column.Reason))
		}
	}
	return warnings
}

func (s *server) getPredictor(ctx context.Context, header []byte) (*predictor, error) {
	if p, isOpen := s.predictors[string(header)]; isOpen {
		return p, nil
	}
	var requested requestOptions
	if err := json.Unmarshal(header, &requested); err != nil {
		return nil, fmt.Errorf("invalid request header: %w", err)
	}
	options := s.options
	options.Probabilities = requested.Probabilities
	options.Threshold = requested.Threshold
	options.Interval = requested.Interval
	options.Explain = requested.Explain
	if len(s.predictors) == maxPredictors {
		s.closePredictors()
	}
	opened, err := arrowfit.NewPredictor(ctx, s.model, options)
	if err != nil {
		return nil, err
	}
	p := &predictor{Predictor: opened}
	s.predictors[string(header)] = p
	return p, nil
}

func (s *server) closePredictors() {
	for _, p := range s.predictors {
		_ = p.Close() // All of its results have been sent.
	}
	clear(s.predictors)
}

func readFrame(input io.Reader) (header, body []byte, err error) {
	var lengths [2]uint32
	if err := binary.Read(input, binary.LittleEndian, lengths[:]); err != nil {
		return nil, nil, err
	}
	content := make([]byte, int(lengths[0])+int(lengths[1]))
	if _, err := io.ReadFull(input, content); err != nil {
		return nil, nil, err
	}
	return content[:lengths[0]], content[lengths[0]:], nil
}

func writeFrame(output io.Writer, result status, body []byte) (err error) {
	var header []byte
	if result.Error != "" || len(result.Warnings) > 0 {
		if header, err = json.Marshal(result); err != nil {
			return err
		}
	}
	frame := binary.LittleEndian.AppendUint32(nil, uint32(len(header)))
	frame = binary.LittleEndian.AppendUint32(frame, uint32(len(body)))
	frame = append(frame, header...)
	_, err = output.Write(append(frame, body...))
	return err
}
