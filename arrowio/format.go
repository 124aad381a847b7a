package arrowio

import (
	"path"
	"strings"
)

type format int

const (
	formatUnknown format = iota
	formatParquet
	formatArrowFile
	formatArrowStream
	formatCSV
	formatNumPy
)

func (f format) String() string {
	return [...]string{"unknown", "Parquet", "Arrow", "an Arrow stream", "CSV", "NumPy"}[f]
}

// extension returns the lower-case extension of name, before any .gz.
func extension(name string) (ext string, gzipped bool) {
	name, gzipped = strings.CutSuffix(strings.ToLower(name), ".gz")
	return path.Ext(name), gzipped
}

// formatNamed returns the format that a file's extension stands for.
func formatNamed(name string) format {
	switch ext, gzipped := extension(name); {
	case ext == ".csv" || ext == ".tsv":
		return formatCSV
	case gzipped:
	case ext == ".parquet" || ext == ".pq":
		return formatParquet
	case ext == ".arrow" || ext == ".feather" || ext == ".ipc":
		return formatArrowFile
	case ext == ".arrows":
		return formatArrowStream
	case ext == ".npy" || ext == ".npz":
		return formatNumPy
	}
	return formatUnknown
}
