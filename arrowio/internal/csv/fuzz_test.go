package csv

import (
	"bytes"
	"cmp"
	standard "encoding/csv"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/arrowfit/arrowfit/internal/cells"
)

// checkNumber compares parsePlain with strconv.
func checkNumber(t *testing.T, text string) {
	value, traits := parsePlain([]byte(text))
	want, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	switch {
	case traits == 0 && err == nil && strings.Trim(text, "0123456789.eE+-") == "":
		t.Fatalf("%q was refused", text)
	case traits != 0 && (err != nil && !math.IsInf(want, 0) || toFloat(value, traits) != want):
		t.Fatalf("%q gave %v, want %v (%v)", text, toFloat(value, traits), want, err)
	}
}

func TestNumbersRoundCorrectly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		value := random.NormFloat64() * math.Pow10(random.IntN(50)-25)
		checkNumber(t, strconv.FormatFloat(value, "efg"[random.IntN(3)], random.IntN(24)-1, 64))
		// At and beside the midpoint of two floats, a second rounding would show.
		midpoint := new(big.Float).SetUint64((1<<52+random.Uint64N(1<<52))*2 + 1)
		checkNumber(t, midpoint.SetMantExp(midpoint, -random.IntN(70)).Text('e', 16+random.IntN(3)))
	}
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"-1.5e-7", "9007199254740993.0", "0.00012345678901234567", "1,5", "(1.234,5 €)", "12,34,567%", "1 000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkNumber(t, text)
		value, traits := parseNumber([]byte(text), 0)
		grouped, groupedTraits := parseNumber([]byte(text), markOrGroup)
		if (traits == 0) != (groupedTraits == 0) || traits&markOrGroup == 0 && value != grouped || math.IsNaN(toFloat(value, traits)) {
			t.Fatalf("%q: the two readings disagree", text)
		}
	})
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2024-02-29T10:11:12.123+01:00", "1/2/24 1:05 PM", "Sept 3, 2024", "31.01.2024"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		micros, traits := parseTime([]byte(text), true)
		if _, other := parseTime([]byte(text), false); other != traits {
			t.Fatalf("%q: the order changes the traits", text)
		}
		if want, err := time.Parse(time.RFC3339Nano, text); err == nil && (traits != 0 || want.Format(time.RFC3339Nano) == text && !strings.Contains(text, "24:")) && micros != want.UnixMicro() {
			t.Fatalf("%q gave %d, want %d", text, micros, want.UnixMicro())
		}
	})
}

// FuzzScan checks that any bytes give the same result, or an error, however they are cut and kept.
func FuzzScan(f *testing.F) {
	for _, seed := range []string{"a,b\n1,\"x\ny\"\r\n2.5,z", "T\n\na;b\n1,5;01/02/2024\n1.234;13/02/2024\n", ",a\tb\n\"\\\"\",true\n", `{"a":[1,NaN],"b":{"c":"\u00f6"}}` + "\n{\"d\":1}"} {
		f.Add(seed, uint8(3), uint8(0))
	}
	f.Add(`{"a":[1,NaN],"b":{"c":"\u00f6"}}`+"\n"+`{"d":1.5,"b":null}`, uint8(3), uint8(0))
	f.Fuzz(func(t *testing.T, text string, chunkBytes, kind uint8) {
		options := Options{Threads: 1, Memory: 1 << 30}
		if kind := Kind(kind % 6); kind != Infer {
			options.Kinds, options.Only = map[string]Kind{"a": kind}, []string{"a"}
		}
		whole := dump(Scan(t.Context(), sources(text), options))
		options.Threads, options.Memory, options.chunkBytes = 2, 0, int(chunkBytes)+1
		cut := dump(Scan(t.Context(), sources(text), options))
		failed := strings.HasPrefix(whole, "error: ") && strings.HasPrefix(cut, "error: ")
		if whole != cut && !failed && !strings.Contains(cut, "was misread") || strings.Contains(whole+cut, "internal error") || strings.Contains(whole+cut, errChanged.Error()) {
			t.Fatalf("whole: %q\ncut: %q", whole, cut)
		}
	})
}

// FuzzCells checks that whatever the standard library writes is read back.
func FuzzCells(f *testing.F) {
	f.Add("x,\"y\"", "line\r\nbreak\\", uint8(5))
	f.Fuzz(func(t *testing.T, a, b string, chunkBytes uint8) {
		if !utf8.ValidString(a) || !utf8.ValidString(b) || strings.Contains(a+b, "(null)") || strings.Contains(a+b, "\x00") {
			t.Skip()
		}
		var text bytes.Buffer
		_ = standard.NewWriter(&text).WriteAll([][]string{{"k", "a", "b"}, {"1", a, b}, {"2", b, a}})
		cell := func(s string) string { return cmp.Or(strings.TrimFunc(s, cells.IsPadding), "_") }
		want := fmt.Sprintf("a:utf8=%s|%s; b:utf8=%[2]s|%[1]s", cell(a), cell(b))
		options := Options{Only: []string{"a", "b"}, Kinds: map[string]Kind{"a": Text, "b": Text}, chunkBytes: int(chunkBytes)}
		if got := dump(Scan(t.Context(), sources(text.String()), options)); got != want {
			t.Fatalf("%q\n got %q\nwant %q", text.String(), got, want)
		}
	})
}
