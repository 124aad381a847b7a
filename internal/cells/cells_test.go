package cells

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// column parses values, and drops the first so that the array has an offset.
func column(t *testing.T, dataType arrow.DataType, values string) arrow.Array {
	t.Helper()
	whole, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader("[null,"+values+"]"))
	if err != nil {
		t.Fatal(err)
	}
	return array.NewSlice(whole, 1, int64(whole.Len()))
}

func TestEveryTypeIsReadByValue(t *testing.T) {
	number := arrow.PrimitiveTypes.Float64
	spark := arrow.StructOf(
		arrow.Field{Name: "type", Type: arrow.PrimitiveTypes.Int8}, arrow.Field{Name: "size", Type: arrow.PrimitiveTypes.Int32},
		arrow.Field{Name: "indices", Type: arrow.ListOf(arrow.PrimitiveTypes.Int32)}, arrow.Field{Name: "values", Type: arrow.ListOf(number)})
	for _, c := range []struct {
		dataType     arrow.DataType
		values, want string
		length       int
	}{
		{arrow.PrimitiveTypes.Uint8, "255,null,0,1,2,3,4,5,6,null,7,8,9,1,2,null", "[255 NaN 0 1 2 3 4 5 6 NaN 7 8 9 1 2 NaN]", 1},
		{arrow.PrimitiveTypes.Int32, "16777217,-1", "[1.6777217e+07 -1]", 1},
		{arrow.FixedWidthTypes.Boolean, "true,null,false", "[1 NaN 0]", 1},
		{arrow.FixedWidthTypes.Date32, `"1970-01-02"`, "[86400]", 1},
		{arrow.FixedWidthTypes.Timestamp_ns, `"1969-12-31T23:59:58.5"`, "[-1.5]", 1},
		{arrow.FixedWidthTypes.Timestamp_ms, `"1969-12-31T23:59:58.5"`, "[-1.5]", 1},
		{&arrow.Decimal256Type{Precision: 50, Scale: 2}, `"-0.30"`, "[-0.3]", 1},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: number}, "7,null,5,7", "[7 NaN 5 7]", 1},
		{arrow.FixedSizeListOf(2, number), "[1,null],null,[3,4]", "[1 NaN NaN NaN 3 4]", 2},
		{arrow.LargeListOf(arrow.PrimitiveTypes.Int16), "[1,2],[3,4]", "[1 2 3 4]", 2},
		{arrow.StructOf(arrow.Field{Name: "Im", Type: number}, arrow.Field{Name: "Re", Type: number}), `{"Im":1,"Re":2},null`, "[2 1 NaN NaN]", 1},
		{spark, `{"type":0,"size":3,"indices":[2],"values":[0.1]},{"type":1,"size":null,"indices":null,"values":[1,2,3]}`, "[0 0 0.1 1 2 3]", 3},
	} {
		values := column(t, c.dataType, c.values)
		kind, _ := KindOf(c.dataType)
		wide := make([]float64, values.Len()*c.length*kind.Parts())
		if _, err := Rows(wide, values, 0, c.length, kind.Parts()); err != nil || fmt.Sprint(wide) != c.want {
			t.Errorf("%s: %v, %v", c.dataType, wide, err)
		}
		narrow := make([]float32, len(wide))
		if exact, _ := Rows(narrow, values, 0, c.length, kind.Parts()); exact {
			for i, v := range narrow {
				if float64(v) != wide[i] && !math.IsNaN(wide[i]) {
					t.Errorf("%s: %v passed for %v", c.dataType, v, wide[i])
				}
			}
		}
	}
}

func TestDecimalsRoundLikeTheirDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		scale := random.Int32N(30)
		value := decimal128.FromI64(random.Int64()>>random.IntN(63) - 1000).IncreaseScaleBy(random.Int32N(18))
		if want, _ := strconv.ParseFloat(fmt.Sprintf("%se-%d", value.BigInt(), scale), 64); decimal(value, scale) != want {
			t.Fatalf("%s with scale %d: %v, want %v", value.BigInt(), scale, decimal(value, scale), want)
		}
	}
}

func TestSubnormalHalves(t *testing.T) {
	if convertFloat16(1) != 0x1p-24 || convertFloat16(0x83ff) != -1023*0x1p-24 || convertFloat16(0x3c00) != 1 || !math.IsNaN(convertFloat16(0x7c00)) {
		t.Error(convertFloat16(1), convertFloat16(0x83ff), convertFloat16(0x3c00), convertFloat16(0x7c00))
	}
}

func TestTextHasOneKeyInEveryType(t *testing.T) {
	want := fmt.Sprint([]uint64{Key("b"), NoKey, Key("a"), NoKey, Key("b")})
	for _, dataType := range []arrow.DataType{
		arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView,
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint32, ValueType: arrow.BinaryTypes.String},
	} {
		keys := make([]uint64, 5)
		if Keys(keys, column(t, dataType, `"b",null,"a","","b"`), 0); fmt.Sprint(keys) != want {
			t.Errorf("%s: %v", dataType, keys)
		}
	}
}
