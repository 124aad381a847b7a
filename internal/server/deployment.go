package server

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/internal/rowbuilder"
	"github.com/arrowfit/arrowfit/model"
)

// minValueLimit is the least limit on the input and output values of a request.
const minValueLimit = 1 << 20

// deployment is one version of the model, with its learner.
type deployment struct {
	predictor *arrowfit.Predictor
	// fileInfo describes the model's file before it was read. It is nil if that is not local.
	fileInfo    os.FileInfo
	loadTime    time.Time
	readOptions arrowio.Options
	// table reads JSON, unless tableErr says why the model cannot take it.
	table    *rowbuilder.Table
	tableErr error
	keep     []string
	// outputKeys has a key for each kept column, and then for each of the predictor's.
	outputKeys [][]byte
	maxRows    int

	useLock sync.RWMutex // held for reading by each request, and never released once it is closed
}

// deploy loads the model, and checks that it can answer.
func deploy(ctx context.Context, options Options) (*deployment, error) {
	fileInfo, _ := os.Stat(options.ModelPath) // Load reports the error
	m, err := model.Load(ctx, options.ModelPath)
	if err != nil {
		return nil, err
	}
	predictOptions := options.Predict
	d := &deployment{fileInfo: fileInfo, loadTime: time.Now(), keep: engine.GetDistinctNames(predictOptions.Keep)}
	d.readOptions = engine.GetRecipeReadOptions(m.Recipe, d.keep...)
	d.readOptions.Threads = 1
	engine.Environment{
		Logger:          predictOptions.Logger,
		Encoding:        predictOptions.Encoding,
		NAValues:        predictOptions.NAValues,
		AllowMissingEOS: predictOptions.AllowMissingEOS,
	}.ApplyReadSettings(&d.readOptions)
	d.table, d.tableErr = rowbuilder.NewTable(m.Recipe, d.readOptions, d.keep...)
	predictOptions.Keep = nil // JSON values are echoed as they came, with no Arrow type
	if d.predictor, err = arrowfit.NewPredictor(ctx, m, predictOptions); err != nil {
		return nil, err
	}
	outputNames := d.predictor.Columns()
	for _, name := range slices.Concat(d.keep, outputNames) {
		d.outputKeys = append(d.outputKeys, encodeKey(name))
	}
	for _, name := range d.keep {
		if slices.Contains(outputNames, name) {
			d.close()
			return nil, option.Errorf("%s %q: the output has its own column of that name", option.Keep, name)
		}
	}
	// A value takes at least two bytes of a dense body, but a sparse or compressed one has no such bound.
	valuesPerRow := len(d.readOptions.Only) + len(outputNames)
	d.maxRows = max(1, int(max(options.MaxBodyBytes/2, minValueLimit))/valuesPerRow)
	return d, nil
}

func (d *deployment) release() { d.useLock.RUnlock() }

// close waits for the requests that use d, and stops its learner.
func (d *deployment) close() {
	d.useLock.Lock()
	_ = d.predictor.Close() // nothing is lost if a learner stops uncleanly
}

// scoreJSON adds the predictions for the rows of x.body to x.response.
func (d *deployment) scoreJSON(ctx context.Context, x *exchange) error {
	if d.tableErr != nil {
		return d.tableErr
	}
	builder := d.table.Acquire()
	defer builder.Release()
	if err := x.decoder.decode(x.body, builder, d.maxRows); err != nil {
		return err
	}
	record, err := builder.Build()
	if err != nil {
		return err
	}
	columns := make([]appendFunc, len(d.keep), len(d.outputKeys))
	for i, name := range d.keep {
		columns[i] = func(to []byte, row int) []byte { return builder.AppendEcho(to, name, row) }
	}
	return d.scoreRecord(ctx, &x.response, record, columns)
}

// scoreFile is scoreJSON for CSV and Arrow, which it reads as predict reads a file.
func (d *deployment) scoreFile(ctx context.Context, x *exchange, charset string) error {
	options := d.readOptions
	options.Encoding = cmp.Or(charset, options.Encoding)
	dataset, err := arrowio.OpenBytes(ctx, "the body", x.body, options)
	if err != nil {
		return err
	}
	defer dataset.Close()
	if _, err := records.FindIndices(dataset.Schema(), options.Only); err != nil {
		return err
	}
	reader, err := dataset.Read(ctx, options.Only)
	if err != nil {
		return err
	}
	defer reader.Release()
	for reader.Next() {
		record := reader.Record()
		if int64(x.response.rowCount)+record.NumRows() > int64(d.maxRows) {
			return newRowLimitError(d.maxRows)
		}
		var columns []appendFunc
		for _, name := range d.keep {
			columns = append(columns, arrowio.NewJSONAppender(records.FindColumn(record, name)))
		}
		if err := d.scoreRecord(ctx, &x.response, record, columns); err != nil {
			return records.OffsetErrorRow(err, int64(x.response.rowCount))
		}
	}
	return reader.Err()
}

// scoreRecord adds a row to r for each of record: the kept columns, and then the predictions.
func (d *deployment) scoreRecord(ctx context.Context, r *response, record arrow.Record, columns []appendFunc) error {
	predictions, err := d.predictor.Predict(ctx, record)
	if err != nil {
		return err
	}
	defer predictions.Release()
	for _, column := range predictions.Columns() {
		columns = append(columns, arrowio.NewJSONAppender(column))
	}
	r.addRows(int(record.NumRows()), d.outputKeys, columns)
	return nil
}
