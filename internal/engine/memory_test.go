package engine

import (
	"math"
	"testing"
)

func TestFitMemoryToLimit(t *testing.T) {
	for limit, expected := range map[uint64]int64{
		128 << 20:      16 << 20,
		512 << 20:      234 << 20,
		1 << 30:        618 << 20,
		2 << 30:        1 << 30,
		math.MaxUint64: 1 << 30,
	} {
		if actual := fitMemoryToLimit(limit); actual != expected {
			t.Errorf("fitMemoryToLimit(%d) = %d, expected %d", limit, actual, expected)
		}
	}
}
