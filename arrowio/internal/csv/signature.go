package csv

import (
	"bytes"
	"fmt"
	"path"
	"strings"

	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

// SignatureSize is how many bytes at the start of a file CheckSignature examines.
const SignatureSize = 520

const (
	decompressFirst  = "decompress it first, or compress the text with gzip, zstd, bzip2 or zip"
	convertToParquet = "convert it to Parquet, for example with pandas, polars or DuckDB"
	convertToNumPy   = "convert it to .npz, as docs/signals.md shows"
)

// signatures are the magic bytes of binary formats that are not read as text.
var signatures = []struct {
	offset              int
	magic, name, remedy string
}{
	{0, "\xfd7zXZ\x00", "compressed with xz", decompressFirst},
	{0, "\x04\x22\x4d\x18", "compressed with LZ4", decompressFirst},
	{0, "\xff\x06\x00\x00sNaPpY", "compressed with Snappy", decompressFirst},
	{0, "7z\xbc\xaf\x27\x1c", "a 7z archive", "extract it first"},
	{0, "Rar!\x1a\x07", "a RAR archive", "extract it first"},
	{257, "ustar", "a tar archive", "extract it first"},
	{0, "PK\x03\x04", "a zip archive inside another compressed file", decompressFirst},
	{0, "PAR1", "a Parquet file inside a compressed file", "decompress it first"},
	{0, "ARROW1", "an Arrow file inside a compressed file", "decompress it first"},
	{0, "\xff\xff\xff\xff", "an Arrow stream inside a compressed file", "decompress it first"},
	{0, "FEA1", "in version 1 of Feather", "write it again with version 2"},
	{0, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an Excel workbook (.xls)", "save the sheet as CSV UTF-8"},
	{0, "MATLAB ", "a MATLAB file", convertToNumPy},
	{0, "\x89HDF\r\n\x1a\n", "an HDF5 file", convertToNumPy},
	{512, "\x89HDF\r\n\x1a\n", "an HDF5 file", convertToNumPy},
	{0, "CDF", "a netCDF file", convertToParquet},
	{0, "ORC", "an ORC file", convertToParquet},
	{0, "Obj\x01", "an Avro file", convertToParquet},
	{0, "\x93NUMPY", "a NumPy file inside a compressed file", "decompress it first"},
	{0, "SQLite format 3\x00", "an SQLite database", convertToParquet},
	{8, "DUCK", "a DuckDB database", convertToParquet},
	{0, "\x80\x04\x95", "a Python pickle", convertToParquet},
	{0, "\x80\x05\x95", "a Python pickle", convertToParquet},
	{0, "X\n\x00\x00\x00", "an R data file", convertToParquet},
	{0, "RDX3\n", "an R data file", convertToParquet},
	{0, "<stata_dta>", "a Stata file", convertToParquet},
	{0, "$FL2", "an SPSS file", convertToParquet},
	{12, "\xc2\xea\x81\x60", "a SAS file", convertToParquet},
}

// CheckSignature returns an error that names the format, if head is the start of a
// known binary file or name is that of a SigMF file. Text that starts with "ORC" is not one: it has no control bytes.
func CheckSignature(name string, head []byte) error {
	if extension := strings.ToLower(path.Ext(name)); strings.HasPrefix(extension, ".sigmf") {
		return fmt.Errorf("%s is a SigMF recording, which is not supported: %s", name, convertToNumPy)
	}
	head = head[:min(len(head), SignatureSize)]
	if !scan.IsBinary(head) {
		return nil
	}
	for _, s := range signatures {
		if s.offset < len(head) && bytes.HasPrefix(head[s.offset:], []byte(s.magic)) {
			return fmt.Errorf("%s is %s, which is not supported: %s", name, s.name, s.remedy)
		}
	}
	return nil
}
