package model

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/internal/storage"
	"github.com/arrowfit/arrowfit/learner/api"
)

// FormatVersion is the version of the files that this package writes, and the newest that it reads.
const FormatVersion = 2

// Magic is how a model file starts.
const Magic = "ARROWFIT"

// Extension is the usual ending of a model's file name. Any name works.
const Extension = ".afm"

// headerStart is how the header begins.
const headerStart = `{"arrowfit":`

// prefixSize covers the magic, the format version and the header's length.
const prefixSize = len(Magic) + 4 + 4

// The reasons for which a file is refused.
var (
	ErrDamaged = errors.New("the model is damaged")
	ErrNewer   = errors.New("the model has a newer format")
)

// header is the JSON part of a file. The values of the arrays and then of the tables follow it, in order.
type header struct {
	*Model
	StateVersion int           `json:"state_version"`
	Arrays       []arrayHeader `json:"arrays"`
	BestArrays   []arrayHeader `json:"best_arrays,omitempty"`
	Tables       []tableHeader `json:"tables,omitempty"`
}

type arrayHeader struct {
	Name   string   `json:"name"`
	Role   api.Role `json:"role"`
	Type   string   `json:"type"`
	Shape  []int    `json:"shape,omitempty"`
	Length int      `json:"length"`
}

// WriteTo writes the model's file to w.
func (m *Model) WriteTo(w io.Writer) (int64, error) {
	h := header{Model: m, StateVersion: m.State.Version}
	parts := make([][]byte, 2)
	describe := func(arrays []api.Array) (headers []arrayHeader) {
		for _, a := range arrays {
			valueType, values := "float32", pool.Bytes(a.Float32)
			if len(a.Float64) > 0 {
				valueType, values = "float64", pool.Bytes(a.Float64)
			} else if len(a.Int64) > 0 {
				valueType, values = "int64", pool.Bytes(a.Int64)
			}
			headers, parts = append(headers, arrayHeader{a.Name, a.Role, valueType, a.Shape, a.Len()}), append(parts, values)
		}
		return headers
	}
	if h.Arrays = describe(m.State.Arrays); m.Checkpoint != nil {
		h.BestArrays = describe(m.Checkpoint.Best.Arrays)
	}
	var tables [][]byte
	h.Tables, tables = encodeTables(m.Recipe.Columns)
	parts = append(parts, tables...)
	var err error
	if parts[1], err = json.Marshal(h); err != nil {
		return 0, err
	}
	parts[0] = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32([]byte(Magic), FormatVersion), uint32(len(parts[1])))
	checksum := sha256.New()
	for _, part := range parts {
		checksum.Write(part)
	}
	var written int64
	for _, part := range append(parts, checksum.Sum(nil)) {
		n, err := w.Write(part)
		if written += int64(n); err != nil {
			return written, err
		}
	}
	return written, nil
}

// Save writes the model to a file or an s3:// URL. It appears whole or not at all.
func (m *Model) Save(ctx context.Context, path string) error {
	out, err := storage.Create(ctx, path)
	if err != nil {
		return err
	}
	defer out.Abort()
	if _, err := m.WriteTo(out); err != nil {
		return err
	}
	return out.Commit()
}

// Load reads a model from a file or an s3:// URL.
func Load(ctx context.Context, path string) (*Model, error) {
	data, err := storage.ReadFile(ctx, path)
	if err != nil {
		return nil, err
	}
	m, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Decode reads the bytes of a model file.
func Decode(data []byte) (*Model, error) {
	if !bytes.HasPrefix(data, []byte(Magic)) {
		return nil, fmt.Errorf("%w, or this is not an arrowfit model: it does not start with %q", ErrDamaged, Magic)
	}
	// The checksum comes first: every format keeps it, and it tells damage from a newer version.
	end := len(data) - sha256.Size
	if end < prefixSize || sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]) {
		return nil, fmt.Errorf("%w: its checksum does not match, so it was cut short or changed; copy or train it again", ErrDamaged)
	}
	version := binary.LittleEndian.Uint32(data[len(Magic):])
	if version > FormatVersion {
		return nil, fmt.Errorf("%w, version %d, and this arrowfit reads up to version %d: upgrade arrowfit", ErrNewer, version, FormatVersion)
	}
	m, err := decodeBody(data[prefixSize:end], int64(binary.LittleEndian.Uint32(data[prefixSize-4:])))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if version == 1 {
		migrateFormat1(m)
	}
	return m, nil
}

func decodeBody(body []byte, headerSize int64) (*Model, error) {
	if headerSize > int64(len(body)) {
		return nil, errors.New("its header is longer than the file")
	}
	h := header{Model: &Model{}}
	if err := json.Unmarshal(body[:headerSize], &h); err != nil {
		return nil, err
	}
	values := bytes.NewBuffer(body[headerSize:])
	var err error
	if h.State, err = readState(h.StateVersion, h.Arrays, values); err != nil {
		return nil, err
	}
	if h.Checkpoint != nil {
		if h.Checkpoint.Best, err = readState(h.StateVersion, h.BestArrays, values); err != nil {
			return nil, err
		}
	}
	if err := decodeTables(h.Recipe.Columns, h.Tables, values); err != nil {
		return nil, err
	}
	if v := h.Training.Validation; values.Len() > 0 || v != nil && len(v.Checks) > 0 && (v.Best < 0 || v.Best >= len(v.Checks)) {
		return nil, errors.New("its header does not match its contents")
	}
	if err := h.Recipe.Check(); err != nil {
		return nil, err
	}
	return h.Model, h.checkProfiles()
}

func readState(version int, headers []arrayHeader, values *bytes.Buffer) (api.State, error) {
	state := api.State{Version: version}
	for _, h := range headers {
		a, ok := api.Array{Name: h.Name, Role: h.Role, Shape: h.Shape}, false
		switch h.Type {
		case "float32":
			a.Float32, ok = readValues[float32](values, h.Length)
		case "float64":
			a.Float64, ok = readValues[float64](values, h.Length)
		case "int64":
			a.Int64, ok = readValues[int64](values, h.Length)
		}
		if !ok {
			return state, fmt.Errorf("its array %q cannot be read", h.Name)
		}
		state.Arrays = append(state.Arrays, a)
	}
	return state, nil
}

func readValues[T pool.Number](from *bytes.Buffer, length int) ([]T, bool) {
	size := binary.Size(T(0))
	if length < 0 || length > from.Len()/size {
		return nil, false
	}
	values := make([]T, length)
	copy(pool.Bytes(values), from.Next(length*size))
	return values, true
}

// Recognise reports whether path is a single file that looks like a model, even a damaged one.
func Recognise(ctx context.Context, path string) bool {
	objects, err := storage.List(ctx, path)
	if err != nil || len(objects) != 1 || objects[0].Path != path || objects[0].Size < 0 {
		return false
	}
	file, err := storage.Open(ctx, objects[0])
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, prefixSize+len(headerStart))
	n, _ := file.ReadAt(start, 0)
	cutShort := n > 0 && n < len(Magic) && strings.HasPrefix(Magic, string(start[:n]))
	return cutShort || strings.HasSuffix(path, Extension) || bytes.HasPrefix(start, []byte(Magic)) || string(start[prefixSize:]) == headerStart
}
