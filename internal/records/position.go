package records

import "context"

type firstRowKey struct{}

// WithFirstRow returns a context for work on a record whose first row has the given index in the whole input.
func WithFirstRow(ctx context.Context, firstRow int64) context.Context {
	return context.WithValue(ctx, firstRowKey{}, firstRow)
}

// GetFirstRow returns the index that WithFirstRow set, or 0.
func GetFirstRow(ctx context.Context) int64 {
	firstRow, _ := ctx.Value(firstRowKey{}).(int64)
	return firstRow
}
