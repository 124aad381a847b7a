package engine

import (
	"context"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/arrowfit/arrowfit/arrowio"
	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/records"
	"github.com/arrowfit/arrowfit/internal/rowstore"
	"github.com/arrowfit/arrowfit/model"
)

// Data names rows: those of Records if it is set, and otherwise of Paths.
type Data struct {
	Paths   []string
	Records array.RecordReader
}

// IsSet reports whether d names any data.
func (d Data) IsSet() bool { return d.Records != nil || len(d.Paths) > 0 }

// Source is opened Data.
type Source struct {
	environment Environment
	naValues    []string
	// Either dataset or records is set. reader is the dataset's.
	dataset *arrowio.Dataset
	records array.RecordReader
	reader  array.RecordReader
}

// Open finds the files of data and their schema. The caller closes the source.
func (e Environment) Open(ctx context.Context, data Data, options arrowio.Options) (*Source, error) {
	if !data.IsSet() {
		return nil, option.Errorf("no data was given")
	}
	e.ApplyReadSettings(&options)
	if data.Records != nil {
		return &Source{environment: e, naValues: options.NAValues, records: applyToRecords(data.Records, options)}, nil
	}
	options.Threads = e.ThreadCount
	options.Memory = e.ReaderMemory()
	options.Stdin = e.Stdin
	dataset, err := arrowio.Open(ctx, data.Paths, options)
	if err != nil {
		return nil, err
	}
	return &Source{environment: e, naValues: options.NAValues, dataset: dataset}, nil
}

// Schema is the schema of all the columns.
func (s *Source) Schema() *arrow.Schema {
	if s.dataset == nil {
		return s.records.Schema()
	}
	return s.dataset.Schema()
}

// RowCount is the number of rows, or 0 if it is not known.
func (s *Source) RowCount() int64 {
	if s.dataset == nil {
		return 0
	}
	if rowCount, isKnown := s.dataset.Rows(); isKnown {
		return rowCount
	}
	return 0
}

// Read returns a reader that has at least the named columns. Close releases it.
func (s *Source) Read(ctx context.Context, names []string) (array.RecordReader, error) {
	names = GetDistinctNames(names)
	if _, err := records.FindIndices(s.Schema(), names); err != nil {
		return nil, err
	}
	return s.readColumns(ctx, names)
}

// ReadAll returns a reader of every column. Close releases it.
func (s *Source) ReadAll(ctx context.Context) (array.RecordReader, error) {
	return s.readColumns(ctx, nil)
}

func (s *Source) readColumns(ctx context.Context, names []string) (array.RecordReader, error) {
	if s.dataset == nil {
		return s.records, nil
	}
	var err error
	s.reader, err = s.dataset.Read(ctx, names)
	return s.reader, err
}

// Close closes the files. It may be repeated, and s may be nil.
func (s *Source) Close() {
	if s == nil {
		return
	}
	if s.reader != nil {
		s.reader.Release()
	}
	if s.dataset != nil {
		s.dataset.Close()
	}
	*s = Source{}
}

// LoadTable stores the rows of reader, which s returned, and closes s to free its buffers.
func (s *Source) LoadTable(ctx context.Context, reader array.RecordReader, options rowstore.LoadOptions) (*rowstore.Table, error) {
	defer s.Close()
	// Each column's schema, footer and arrays in flight take about this much of the heap.
	const columnOverhead = 5 << 10
	options.Store.ReserveUnusedMemory(columnOverhead * int64(reader.Schema().NumFields()))
	totalRows := s.RowCount()
	options.ThreadCount = s.environment.WorkerCount()
	options.OnProgress = func(rowCount int64) {
		s.environment.ReportProgress(Progress{Phase: "reading", Done: rowCount, Total: totalRows})
	}
	return rowstore.Load(ctx, reader, options)
}

// LoadForRecipe stores the columns of recipe, its target and the weight, and closes s.
func (s *Source) LoadForRecipe(ctx context.Context, store *rowstore.Store, recipe model.Recipe, weight string) (*rowstore.Table, error) {
	return s.LoadWithSplit(ctx, store, recipe, weight, encoding.SplitColumn{})
}

// LoadWithSplit is LoadForRecipe, and also stores the split column if that is set.
func (s *Source) LoadWithSplit(ctx context.Context, store *rowstore.Store, recipe model.Recipe, weight string, split encoding.SplitColumn,
) (*rowstore.Table, error) {
	if err := split.CheckSchema(s.Schema()); err != nil {
		return nil, err
	}
	reader, err := s.Read(ctx, append(recipe.Sources(), recipe.Target.Name, weight, split.Name))
	if err != nil {
		return nil, err
	}
	return s.LoadTable(ctx, reader, rowstore.LoadOptions{Columns: recipe.Columns, Target: recipe.Target.Name, Weight: weight, Split: split, Store: store})
}

// RefuseOverwrite returns an error if any of outputs is one of the files that s reads.
func (s *Source) RefuseOverwrite(outputs ...string) error {
	if s.dataset == nil {
		return nil
	}
	return refuseSameFile(s.dataset.Files(), outputs)
}

// GetDistinctNames returns the names that are not empty, once each. The result is never nil.
func GetDistinctNames(names []string) []string {
	isSeen := map[string]bool{"": true}
	distinct := []string{}
	for _, name := range names {
		if !isSeen[name] {
			isSeen[name] = true
			distinct = append(distinct, name)
		}
	}
	return distinct
}
