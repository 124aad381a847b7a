package model

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit/learner/api"
)

func sample(t testing.TB) (*Model, []byte) {
	m := &Model{
		Version: "0.1.0", Learner: Learner{"snp", "0.1.0", api.Values{"form": "neuron"}}, Sharpness: 0.1,
		Recipe: Recipe{
			Columns: []Column{{Name: "word", Kind: "text", Categories: Labels{"<a>", "\xff"}}},
			Target:  Target{Name: "y", Type: "binary", Task: api.Classify, Classes: Labels{"\x00", "\xfe"}},
		},
		State: api.State{Version: 3, Arrays: []api.Array{
			{Name: "w", Role: api.Weights, Shape: []int{1, 3}, Float32: []float32{1, -2, 0.1}},
			{Name: "m", Role: api.Optimizer, Float64: []float64{1e-300}},
		}},
		Checkpoint: &Checkpoint{Rows: 7, Best: api.State{Version: 3, Arrays: []api.Array{{Name: "n", Role: api.Counter, Int64: []int64{1 << 62}}}}},
	}
	return m, encodeModel(t, m)
}

func sealed(file []byte) []byte {
	sum := sha256.Sum256(file)
	return append(bytes.Clone(file), sum[:]...)
}

func TestAModelComesBackWhole(t *testing.T) {
	want, _ := sample(t)
	path := filepath.Join(t.TempDir(), "m")
	if err := want.Save(t.Context(), path); err != nil {
		t.Fatal(err)
	}
	if got, err := Load(t.Context(), path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEveryCutAndEveryFlippedBitIsDamage(t *testing.T) {
	_, file := sample(t)
	for size := range file {
		if _, err := Decode(file[:size]); !errors.Is(err, ErrDamaged) {
			t.Fatalf("cut to %d bytes: %v", size, err)
		}
	}
	for bit := range 8 * len(file) {
		flipped := bytes.Clone(file)
		flipped[bit/8] ^= 1 << (bit % 8)
		if _, err := Decode(flipped); !errors.Is(err, ErrDamaged) {
			t.Fatalf("bit %d: %v", bit, err)
		}
	}
}

func TestANewerFormatNamesTheFileAndBothVersions(t *testing.T) {
	_, file := sample(t)
	file[len(Magic)] = 9
	path := filepath.Join(t.TempDir(), "new")
	if err := os.WriteFile(path, sealed(file[:len(file)-sha256.Size]), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Load(t.Context(), path)
	if !errors.Is(err, ErrNewer) || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), "version 9, and this arrowfit reads up to version 2") {
		t.Error(err)
	}
}

// FuzzDecode gives each header and body a valid prefix and checksum, as a faulty writer would.
func FuzzDecode(f *testing.F) {
	m, plain := sample(f)
	m.Recipe.Typed = true
	m.Recipe.Ranks = true
	m.Recipe.Columns = []Column{{
		Name: "code", Kind: "number", Mean: []float64{1}, Deviation: []float64{1}, Min: []float64{0}, Max: []float64{2},
		KnotCounts: []int{2}, Knots: []float64{0, 2}, Vocabulary: &Vocabulary{Size: 1, Hashes: []uint64{7}},
	}}
	for _, file := range [][]byte{plain, encodeModel(f, m)} {
		if _, err := Decode(file); err != nil {
			f.Fatal(err)
		}
		headerEnd := prefixSize + int(binary.LittleEndian.Uint32(file[prefixSize-4:]))
		f.Add(false, file[prefixSize:headerEnd], file[headerEnd:len(file)-sha256.Size])
	}
	f.Fuzz(func(t *testing.T, isFormat1 bool, header, body []byte) {
		version := uint32(FormatVersion)
		if isFormat1 {
			version = 1
		}
		prefix := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32([]byte(Magic), version), uint32(len(header)))
		decoded, err := Decode(sealed(slices.Concat(prefix, header, body)))
		if err != nil {
			if !errors.Is(err, ErrDamaged) {
				t.Errorf("error = %v, expected ErrDamaged", err)
			}
			return
		}
		// An accepted model must be usable, and stay the same when it is saved again.
		decoded.Recipe.AllInputNames()
		for _, column := range decoded.Recipe.Columns {
			column.Describe()
		}
		file := encodeModel(t, decoded)
		if reopened, err := Decode(file); err != nil || !bytes.Equal(encodeModel(t, reopened), file) {
			t.Errorf("the accepted model changes or fails when it is saved and opened: %v", err)
		}
	})
}

func encodeModel(t testing.TB, m *Model) []byte {
	t.Helper()
	var file bytes.Buffer
	if _, err := m.WriteTo(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}
