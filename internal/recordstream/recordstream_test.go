package recordstream

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var schema = arrow.NewSchema([]arrow.Field{{Name: "index", Type: arrow.PrimitiveTypes.Int64}}, nil)

// newProducer emits recordCount records and then calls finish. The test fails if a record is leaked.
func newProducer(t *testing.T, recordCount int64, finish func() error) Producer {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	t.Cleanup(func() { allocator.AssertSize(t, 0) })
	return func(_ context.Context, emit func(arrow.Record) error) error {
		builder := array.NewRecordBuilder(allocator, schema)
		defer builder.Release()
		for index := range recordCount {
			builder.Field(0).(*array.Int64Builder).Append(index)
			if err := emit(builder.NewRecord()); err != nil {
				return err
			}
		}
		return finish()
	}
}

func TestNew_ReportsErrorAfterRecords(t *testing.T) {
	expectedErr := errors.New("producer error")
	reader := New(t.Context(), schema, 1, newProducer(t, 3, func() error { return expectedErr }))
	defer reader.Release()
	var indices []int64
	for reader.Next() {
		indices = append(indices, reader.Record().Column(0).(*array.Int64).Value(0))
	}
	if !slices.Equal(indices, []int64{0, 1, 2}) || !errors.Is(reader.Err(), expectedErr) {
		t.Errorf("indices = %v, Err() = %v, expected [0 1 2] and %v", indices, reader.Err(), expectedErr)
	}
}

func TestNew_ReportsPanic(t *testing.T) {
	reader := New(t.Context(), schema, 0, newProducer(t, 0, func() error { panic("producer panic") }))
	defer reader.Release()
	if reader.Next() || reader.Err() == nil || !strings.Contains(reader.Err().Error(), "producer panic") {
		t.Errorf("Err() = %v, expected the panic value", reader.Err())
	}
}

func TestRelease_StopsProducer(t *testing.T) {
	reader := New(t.Context(), schema, 2, newProducer(t, 1<<60, nil))
	reader.Retain()
	reader.Release()
	if !reader.Next() {
		t.Errorf("Next() = false with one reference left, Err() = %v", reader.Err())
	}
	reader.Release()
	if reader.Err() != nil {
		t.Errorf("Err() = %v after Release, expected nil", reader.Err())
	}
}

func TestNew_ReportsCancellationCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	reader := New(ctx, schema, 0, newProducer(t, 1<<60, nil))
	defer reader.Release()
	cause := errors.New("cancellation cause")
	for reader.Next() {
		cancel(cause)
	}
	cancel(nil)
	if !errors.Is(reader.Err(), cause) {
		t.Errorf("Err() = %v, expected %v", reader.Err(), cause)
	}
}
