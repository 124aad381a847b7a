package csv

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

func benchmarkText(cell func(*rand.Rand) string) string {
	const rows, columns = 50_000, 32
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for i := range (rows + 1) * columns {
		if i < columns {
			fmt.Fprintf(&text, "x%d", i)
		} else {
			text.WriteString(cell(random))
		}
		text.WriteByte(",\n"[i%columns/(columns-1)])
	}
	return text.String()
}

func BenchmarkCSV(b *testing.B) {
	for name, cell := range map[string]func(*rand.Rand) string{
		"float32": func(r *rand.Rand) string { return fmt.Sprint(float32(r.NormFloat64())) },
		"float64": func(r *rand.Rand) string { return fmt.Sprint(r.NormFloat64()) },
		"whole":   func(r *rand.Rand) string { return fmt.Sprint(r.IntN(256)) },
		"text":    func(r *rand.Rand) string { return fmt.Sprintf(`"city%d"`, r.IntN(256)) },
	} {
		text := benchmarkText(cell)
		for _, mode := range []string{"read", "read+write"} {
			b.Run(name+"/"+mode, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					table, err := Scan(b.Context(), sources(text), Options{Memory: 1 << 30})
					if err != nil {
						b.Fatal(err)
					}
					reader := readRecords(b.Context(), table, 0, table.columns)
					for writer := NewWriter(io.Discard, table.Schema(), WriteOptions{}); reader.Next(); {
						if mode != "read" {
							_ = writer.Write(reader.Record())
						}
					}
					reader.Release()
				}
			})
		}
	}
}
