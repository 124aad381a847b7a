package arrowio

import (
	"context"
	"testing"

	"github.com/arrowfit/arrowfit/internal/s3test"
)

func TestAPartitionedPrefixInS3(t *testing.T) {
	server := s3test.Start(t)
	server.Setenv(t)
	r := record(t, column{"x", int64Type, `[1]`})
	for _, key := range []string{"k=a/part.parquet", "k=b/part.arrow", "k=c/part.arrows", "k=d/part.csv.gz"} {
		w, err := Create(context.Background(), server.URL("table/"+key), r.Schema(), WriteOptions{})
		must(t, err)
		must(t, w.Write(r))
		must(t, w.Commit())
	}
	got := load(t, Options{}, server.URL("table/"))
	got.want(t, "x", int64Type, "1", "1", "1", "1")
	got.want(t, "k", stringType, "a", "b", "c", "d")
}
