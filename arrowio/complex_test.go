package arrowio

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
)

func checkCells(t *testing.T, path string, options Options, column string, expected ...string) {
	t.Helper()
	actual := load(t, options, path).cells[column]
	for i := range actual {
		actual[i] = strings.Join(strings.Fields(strings.ReplaceAll(actual[i], `"`, "")), "")
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("%s: column %s = %q, expected %q", filepath.Base(path), column, actual, expected)
	}
}

func TestNumPy_LayoutsAndConversionRecipes(t *testing.T) {
	interpreter := os.Getenv("ARROWFIT_PYTHON")
	if interpreter == "" {
		t.Skip("set ARROWFIT_PYTHON to a Python with NumPy, h5py and SciPy")
	}
	directory := t.TempDir() + "/"
	if output, err := exec.Command(interpreter, "testdata/numpy_files.py", directory).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for name := range strings.FieldsSeq(`stored.npz compressed.npz big_endian.npz fortran.npz channels_first.npz
		channels_last.npz structured.npy from_hdf5.npz from_matlab.npz from_sigmf.npz`) {
		checkCells(t, directory+name, Options{}, "label", "é", "qpsk")
		checkCells(t, directory+name, Options{}, "iq", "[{im:2,re:1},{im:4,re:3},{im:6,re:5}]", "[{im:8,re:7},{im:-1,re:9},{im:-3,re:2}]")
	}
	checkCells(t, directory+"other.npz", Options{}, "flag", "true", "false")
	checkCells(t, directory+"other.npz", Options{}, "day", "1970-01-0200:00:00Z", null)
	if pair := load(t, Options{}, directory+"other.npz").cells["pair"][0]; !strings.Contains(pair, `{"x1":3,"x2":4,"x3":6,"x4":8}`) {
		t.Errorf("pair = %s, expected 3+4j and 6+8j as its second value", pair)
	}
	for column, cause := range map[string]string{"short": "1 rows", "objects": "pickled", "cube": "[3 3]"} {
		_, err := tryLoad(Options{Only: []string{"label", column}}, directory+"invalid.npz")
		wantError(t, err, "invalid.npz", column, cause)
	}
	checkCells(t, directory+"invalid.npz", Options{Ignore: []string{"short", "objects", "cube"}}, "label", "é", "qpsk")
	for name, format := range map[string]string{"frames.h5": "HDF5", "frames.mat": "MATLAB", "capture.sigmf-meta": "SigMF", "capture.sigmf-data": "SigMF"} {
		_, err := tryLoad(Options{}, directory+name)
		wantError(t, err, format, "docs/signals.md")
	}
}

func FuzzNumPy(f *testing.F) {
	for _, descr := range []string{"'<c8'", "'>U2'", "'<M8[D]'", "[('a', '<i2', (2,)), ('b', '|b1', (4,))]"} {
		for _, layout := range []string{"False, 'shape': (12,)", "True, 'shape': (2, 2, 3)", "True, 'shape': (99999999999, 99999999999)"} {
			header := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, }\n", descr, layout)
			prefix := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
			content := slices.Concat(prefix, []byte(header), make([]byte, 96))
			f.Add(content)
			f.Add(newZip(f, "x.npy", string(content)))
		}
	}
	f.Fuzz(func(t *testing.T, content []byte) { checkDecoder(t, formatNumPy, content) })
}

func TestText_ComplexNumbers(t *testing.T) {
	writeText := func(content string) string {
		path := filepath.Join(t.TempDir(), "table")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	for _, options := range []Options{{}, {Only: []string{"z"}, Kinds: map[string]Kind{"z": Complex}}} {
		for _, spelling := range []string{"1-2j", "(1-2j)", "1 - 2i", "1+-2j", "1,0-2,0i", " (1.0e+00-20e-1j)"} {
			checkCells(t, writeText("z;y\n"+spelling+";a\n3;b\n4j;c\nNA;d\n"), options, "z", "{im:-2,re:1}", "{im:0,re:3}", "{im:4,re:0}", null)
		}
		checkCells(t, writeText(`{"z": "1+2i"}`), options, "z", "{im:2,re:1}")
		_, err := tryLoad(options, writeText("z\n1+2j\n3+4j\nfailed\n"))
		wantError(t, err, "line 4", "failed", "complex")
	}
	for _, content := range []string{`{"z": ["1+2j", 3]}`, "z,y\n\"[(1+2j), (3+0j)]\",a\n", "z,y\n[1.+2.j 3. +0.j],a\n"} {
		checkCells(t, writeText(content), Options{}, "z", "[{im:2,re:1},{im:0,re:3}]")
	}
	checkCells(t, writeText("seat\n12J\n3i\n"), Options{}, "seat", "12J", "3i")
}

func TestIgnore_DuplicateColumnHasOnlyNulls(t *testing.T) {
	duplicated := record(t, column{"a", int64Type, "[1]"}, column{"a", stringType, `["x"]`}, column{"b", int64Type, "[2]"})
	for _, name := range []string{"t.parquet", "t.arrow"} {
		actual := load(t, Options{Ignore: []string{"a"}}, save(t, filepath.Join(t.TempDir(), name), duplicated))
		actual.want(t, "a", arrow.Null, null)
		actual.want(t, "b", int64Type, "2")
	}
}
