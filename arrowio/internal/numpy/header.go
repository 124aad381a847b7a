package numpy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/arrowfit/arrowfit/arrowio/internal/scan"
)

const (
	maxHeaderSize = 4 << 20
	maxRowSize    = 32 << 20
)

var errPickled = errors.New("it holds pickled Python objects, which are never loaded: " +
	"convert strings with astype(str), and cut or pad sequences to one length before np.stack")

// readHeader returns the header at the start of content, and its size. npyio
// allocates whatever length a file states, so it is given only checked bytes.
func readHeader(content io.Reader) (header npy.Header, size int64) {
	const (
		versionOffset = 6
		lengthOffset  = 8
	)
	prefix := make([]byte, lengthOffset+4)
	_, err := io.ReadFull(content, prefix)
	scan.Check(err == nil && bytes.HasPrefix(prefix, npy.Magic[:]), "it lacks the NumPy magic bytes")
	size = int64(len(prefix)) + int64(binary.LittleEndian.Uint32(prefix[lengthOffset:]))
	switch prefix[versionOffset] {
	case 1:
		size = lengthOffset + 2 + int64(binary.LittleEndian.Uint16(prefix[lengthOffset:]))
	case 3: // Version 3 differs from version 2 only in allowing UTF-8 field names.
		prefix[versionOffset] = 2
	}
	scan.Check(size > int64(len(prefix)) && size <= maxHeaderSize, "the NumPy header has an invalid length")
	encoded, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(prefix), content), size))
	scan.Check(err == nil && int64(len(encoded)) == size, "the NumPy header is truncated")
	defer func() {
		scan.Check(recover() == nil && err == nil, "the NumPy header is invalid") // npyio panics on some headers.
	}()
	reader, err := npy.NewReader(bytes.NewReader(encoded))
	if err != nil {
		return header, 0
	}
	return reader.Header, size
}

// field is a member of a structured dtype, or the whole of a simple one.
type field struct {
	dtype
	name   string
	offset int
	shape  []int
}

// getFieldPattern matches the first of a list of (name, dtype) and (name, dtype, shape) tuples.
var getFieldPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\('([^'\\]*)', '([^']*)'(?:, \(([\d, ]*)\))?\)(?:, |$)`)
})

// parseFields parses a header's descr. It returns the fields, without padding, and the size of an item.
func parseFields(descr string) (fields []field, itemSize int) {
	list, isStructured := strings.CutPrefix(descr, "[")
	if !isStructured {
		simple := parseDtype(strings.Trim(descr, "'"))
		return []field{{dtype: simple}}, simple.size
	}
	for list = strings.TrimSuffix(list, "]"); list != ""; {
		match := getFieldPattern().FindStringSubmatch(list)
		if match == nil {
			panic(errors.New("its structured dtype has nested or titled fields, which are not supported: save each field as an array with np.savez"))
		}
		list = list[len(match[0]):]
		f := field{dtype: parseDtype(match[2]), name: match[1], offset: itemSize}
		for text := range strings.FieldsSeq(strings.ReplaceAll(match[3], ",", " ")) {
			length, _ := strconv.Atoi(text) // An overflow gives the largest int, which multiplySize refuses.
			f.shape = append(f.shape, length)
		}
		itemSize += multiplySize(f.size, f.shape)
		if f.name != "" {
			fields = append(fields, f)
		}
	}
	return fields, itemSize
}

// multiplySize returns the bytes of a row that holds items of itemSize bytes in shape.
func multiplySize(itemSize int, shape []int) int {
	size := itemSize
	for _, length := range append([]int{1}, shape...) {
		if length < 1 || size < 1 || length > maxRowSize/size {
			panic(fmt.Errorf("its rows have the shape %v and items of %d bytes, but a row must take from 1 byte to %d MiB", shape, itemSize, maxRowSize>>20))
		}
		size *= length
	}
	return size
}
