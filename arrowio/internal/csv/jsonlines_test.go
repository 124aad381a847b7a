package csv

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestJSONLines_Values(t *testing.T) {
	for text, expected := range map[string]string{
		`{"a":1,"b":"x"}` + "\n" + `{"b":"y","a":2.5}`:                      "a:float64=1|2.5; b:utf8=x|y",
		"\ufeff\r\n  { \"a\" : 1.234 }\r\n\r\n{}\r{\"a\":null}\n":           "a:float64=1.234|_|_",
		`{"a":"12","b":"2024-01-31","c":true,"d":" x "}`:                    "a:int64=12; b:date32=2024-01-31; c:bool=true; d:utf8=x",
		`{"k\u00f6":"\"\u00f6\n\ud83d\ude00\\"}`:                            "kö:utf8=\"ö\n😀\\",
		`{"a":NaN,"b":-Infinity,"c":"NaN \" Infinity","d":[NaN,Infinity]}`:  `a:float64=_; b:float64=-Inf; c:utf8=NaN " Infinity; d:list<item: float64, nullable>=[null,"+Inf"]`,
		`{"a":null}` + "\n" + `{"a":{"b":1,"c":{"d":"x"}},"e":2}`:           "a.b:int64=_|1; a.c.d:utf8=_|x; e:int64=_|2",
		`{"v":[]}` + "\n" + `{"v":null}` + "\n" + `{"v":[1, -2.5e0 ,null]}`: "v:list<item: float64, nullable>=[]|_|[1,-2.5,null]",
		`{"tags":["a","b"]}` + "\n" + `{"tags":[]}`:                         `tags:utf8=["a","b"]|[]`,
		`{"a":"Total","b":1}` + "\n" + `{"a":"x"}` + "\n" + `{"a":"Sum"}`:   "a:utf8=Total|x|Sum; b:int64=1|_|_",

		`{"a":1}` + "\n" + `{"a":2}` + "\n" + `{"a":"oops"}`: `error: line 3, column "a": "oops" is not a number`,
		`{"a":1}` + "\n\n" + `{"a":2`:                        "error: line 3: it is not one JSON object",
		`{"a":1} {"a":2}`:                                    "error: line 1: it is not one JSON object",
		`[{"a":1},{"a":2}]`:                                  "error: jq -c",
		"{\n  \"a\": 1\n}\n":                                 "error: line 1: it is not one JSON object",
		`{"a":1,"a":2}`:                                      `error: line 1: key "a" appears twice`,
		`{"a":[1]}` + "\n" + `{"a":"n/a"}`:                   `error: line 2: column "a" holds both lists`,
		"{\"a\":\"Z\xfcrich\\n\"}":                           "error: is not UTF-8",
	} {
		wantScan(t, Options{}, expected, text)
	}
}

func TestJSONLines_KeysAfterTheSample(t *testing.T) {
	const rowCount = 3_000
	text := strings.Repeat(`{"a":1,"v":null,"padding":"0123456789"}`+"\n", rowCount) + `{"late":2.5,"v":[3]}` + "\n"
	nulls := strings.Repeat("_|", rowCount)
	expected := "v:list<item: float64, nullable>=" + nulls + "[3]; late:float64=" + nulls + "2.5"
	firm := Options{Only: []string{"v", "late"}, Kinds: map[string]Kind{"v": Number, "late": Number}}
	for _, options := range []Options{{Ignore: []string{"a", "padding"}, Memory: 1 << 20}, {Only: firm.Only}, firm} {
		if actual := dump(Scan(t.Context(), sources(text), options)); actual != expected {
			t.Errorf("%+v: result = %.200s", options, actual)
		}
	}
	if actual := dump(Stream(t.Context(), "pipe", strings.NewReader(text), firm)); actual != expected {
		t.Errorf("stream: result = %.200s", actual)
	}
	actual := dump(Stream(t.Context(), "pipe", iotest.OneByteReader(strings.NewReader(text)), Options{}))
	if !matches(actual, `error: line 3001: key "late" is new`) {
		t.Errorf("stream of all columns: result = %.200s", actual)
	}
}

func TestJSONLines_Parts(t *testing.T) {
	wantScan(t, Options{}, "a:float64=1|2.5|3; b:utf8=_|x|y", `{"a":1}`, `{"b":"x","a":2.5}`, "a,b\n3,y\n")
	wantScan(t, Options{}, `error: part1: column "a" holds both lists`, `{"a":[1]}`, `{"a":1}`)
	wantScan(t, Options{Kinds: map[string]Kind{"a": Text}}, "a:utf8=[1]|x", `{"a":[1]}`+"\n"+`{"a":"x"}`)
	wantScan(t, Options{Only: []string{"B"}}, "B:int64=1|2", `{"a":[1],"b":1}`+"\n"+`{"a":"x","b":2}`)
}

func TestJSONLines_ExtensionDecidesForOtherContent(t *testing.T) {
	source := Source{"rows.jsonl.gz", func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("[1,2]\n[3,4]\n")), nil }}
	if actual := dump(Scan(t.Context(), []Source{source}, Options{})); !matches(actual, "error: line 1: it is not one JSON object") {
		t.Errorf("result = %s", actual)
	}
}

func TestJSONLines_ColumnLimit(t *testing.T) {
	var text strings.Builder
	for i := range MaxColumns + 1 {
		fmt.Fprintf(&text, "{\"%d\":1}\n", i)
	}
	if actual := dump(Scan(t.Context(), sources(text.String()), Options{Only: []string{"absent"}, Kinds: map[string]Kind{"absent": Text}})); !matches(actual, "error: limit of 100000 columns") {
		t.Errorf("result = %.200s", actual)
	}
}

func TestJSONLines_NestingLimit(t *testing.T) {
	wantScan(t, Options{}, "error: limit of 2048 bytes", strings.Repeat(`{"a":`, 5000)+"1"+strings.Repeat("}", 5000))
}

func TestJSONLines_StreamYieldsEachLine(t *testing.T) {
	source, sink := io.Pipe()
	defer sink.Close()
	go func() { _, _ = io.WriteString(sink, `{"x":1}`+"\n") }()
	table, err := Stream(t.Context(), "pipe", source, Options{Only: []string{"x"}, Kinds: map[string]Kind{"x": Number}})
	if err != nil {
		t.Fatal(err)
	}
	reader := readRecords(t.Context(), table, 0, table.columns)
	defer reader.Release()
	if !reader.Next() || reader.Record().Column(0).ValueStr(0) != "1" {
		t.Errorf("the first line did not arrive: %v", reader.Err())
	}
}
