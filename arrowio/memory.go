package arrowio

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/arrowio/internal/csv"
)

// OpenBytes is Open for the content of one file, which errors call name. It refuses
// compressed text, whose size content does not bound.
func OpenBytes(ctx context.Context, name string, content []byte, options Options) (*Dataset, error) {
	if csv.IsCompressed(content) || bytes.HasPrefix(content, []byte(zipMagic)) {
		return nil, fmt.Errorf("%s is compressed: decompress it", name)
	}
	return openDataset(ctx, options, func(d *Dataset) error {
		d.parts = []*part{{Path: name, Size: int64(len(content)), memory: memoryFile{bytes.NewReader(content)}}}
		d.ahead = 1
		return nil
	})
}

// memoryFile implements storage.File.
type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error    { return nil }
func (memoryFile) Remote() bool    { return false }
func (memoryFile) Local() *os.File { return nil }

// ParseStrings reads values by the rules for one column of JSON Lines. kind is Number,
// Boolean or Time. The caller releases the result.
func (o *Options) ParseStrings(column string, kind Kind, values []string) (arrow.ArrayData, error) {
	return csv.ParseStrings(column, kind, values, csv.Options{NAValues: o.NAValues, OnTimestamps: o.checkTimeZone})
}

// NewJSONAppender returns a function that appends the value of a row of column as JSON.
// Values that JSON lacks, such as times and NaN, become the strings of CSV output.
func NewJSONAppender(column arrow.Array) func(to []byte, row int) []byte {
	return csv.NewJSONAppender(column)
}
