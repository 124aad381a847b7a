package parquet

import (
	"context"
	"io"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/arrays"
	"github.com/arrowfit/arrowfit/arrowio/internal/ipc"
	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

// rowGroupReader reads one row group within a memory budget.
type rowGroupReader struct {
	inputRowGroup
	source        io.ReaderAt
	budget        scan.Budget
	batchRowCount int64
}

func readRowGroup(ctx context.Context, source io.ReaderAt, group inputRowGroup, columns []*column, budget scan.Budget, emit scan.Emit) error {
	size := estimateBatchSize(columns, group)
	g := &rowGroupReader{group, source, budget, int64(budget.BatchRows(group.RowCount, size))}
	// The whole chunks bound the memory, which saves measuring the pages when they fit.
	peakSize := size
	for _, c := range columns {
		for _, l := range c.leaves {
			peakSize += min(max(group.Chunks[l.index].Metadata.UncompressedSize, 0), maxSizeEstimate) + chunkOverhead
		}
	}
	// With a single batch, each column's pages are released as soon as it is decoded.
	if peakSize*2 > budget.Working() && group.RowCount > g.batchRowCount {
		peakSizes, err := g.measureColumns(ctx, columns)
		if err != nil {
			return err
		}
		peakSize = 0
		for _, size := range peakSizes {
			peakSize += size
		}
		if peakSize > budget.Working() && len(columns) > 1 {
			return g.readInPasses(ctx, columns, peakSizes, emit)
		}
	}
	return g.readColumns(ctx, columns, peakSize, false, emit)
}

// measureColumns returns the peak memory that reading each column takes.
func (g *rowGroupReader) measureColumns(ctx context.Context, columns []*column) ([]int64, error) {
	peakSizes := make([]int64, len(columns))
	return peakSizes, scan.Each(ctx, g.budget.Threads, len(columns), func(i int) error {
		return scan.InColumn(columns[i].name, func() {
			for _, l := range columns[i].leaves {
				size, _ := inspectPages(l, g.source, &g.Chunks[l.index].Metadata)
				peakSizes[i] += size
			}
		})
	})
}

// readColumns emits the columns side by side, with peakSize bytes for one page of each.
// With decodeDictionaries, strings are emitted as plain arrays.
func (g *rowGroupReader) readColumns(ctx context.Context, columns []*column, peakSize int64, decodeDictionaries bool, emit scan.Emit) error {
	readers := g.newColumnReaders(columns, peakSize)
	defer func() {
		for i := range readers {
			readers[i].close()
		}
	}()
	for remaining := g.RowCount; remaining > 0; remaining -= g.batchRowCount {
		rowCount := int(min(remaining, g.batchRowCount))
		batch, err := scan.Columns(ctx, g.budget.Threads, rowCount, len(readers), func(i int) (arrow.ArrayData, error) {
			batchType := columns[i].batchType
			if decodeDictionaries {
				batchType = arrays.Plain(batchType)
			}
			return readers[i].readRows(rowCount, remaining <= g.batchRowCount, batchType)
		})
		if err != nil {
			return err
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}

// newColumnReaders spends spare memory first on letting batches share the memory of
// pages, and then on prefetching in chunks that hold more than one core's share of the work.
func (g *rowGroupReader) newColumnReaders(columns []*column, peakSize int64) []columnReader {
	pagesPerChunk := g.budget.Working() / max(peakSize, 1)
	var totalSize int64
	for _, c := range columns {
		for _, l := range c.leaves {
			totalSize += g.Chunks[l.index].Metadata.CompressedSize
		}
	}
	readers := make([]columnReader, len(columns))
	for i, c := range columns {
		readers[i] = columnReader{column: c, leafReaders: make([]leafReader, len(c.leaves))}
		for j, l := range c.leaves {
			chunk := &g.Chunks[l.index].Metadata
			coreShare := float64(g.budget.Threads) * float64(chunk.CompressedSize) / float64(totalSize)
			readers[i].leafReaders[j] = leafReader{
				leaf:        l,
				source:      g.source,
				chunk:       chunk,
				unreadCount: chunk.ValueCount,
				sharePages:  pagesPerChunk > 1,
				prefetch:    pagesPerChunk > 2 && coreShare > 1.25 && g.RowCount > g.batchRowCount,
			}
		}
	}
	return readers
}

// readInPasses serves columns whose pages do not fit in memory together. Each pass
// decodes as many columns as do fit into a temporary file, and their batches are then joined.
func (g *rowGroupReader) readInPasses(ctx context.Context, columns []*column, peakSizes []int64, emit scan.Emit) error {
	spool := ipc.NewSpool()
	defer spool.Close()
	var passes []func() (scan.Batch, error)
	for start := 0; start < len(columns); {
		end := start + 1
		peakSize := peakSizes[start]
		for ; end < len(columns) && peakSize+peakSizes[end] <= g.budget.Working()/2; end++ {
			peakSize += peakSizes[end]
		}
		if err := g.readColumns(ctx, columns[start:end], peakSize, true, spool.Add); err != nil {
			return err
		}
		readBatch, err := spool.Finish()
		if err != nil {
			return err
		}
		passes = append(passes, readBatch)
		start = end
	}
	for remaining := g.RowCount; remaining > 0; remaining -= g.batchRowCount {
		parts := make([]scan.Batch, len(passes))
		err := scan.Each(ctx, g.budget.Threads, len(passes), func(i int) (err error) {
			parts[i], err = passes[i]()
			return err
		})
		batch := scan.Batch{Rows: parts[0].Rows}
		for _, part := range parts {
			batch.Columns = append(batch.Columns, part.Columns...)
		}
		if err != nil {
			batch.Release()
			return err
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}
