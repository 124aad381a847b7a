package terminal

import (
	"encoding/json"
	"strings"
	"testing"
)

const unsafeText = "é\x1b[2J\r\x7f\u009b\u202e\u2066\u061c\u2028語\u200d"

func TestEscape(t *testing.T) {
	expected := `é\x1b[2J\r\x7f\u009b\u202e\u2066\u061c\u2028語` + "\u200d\ufffd" + `\n`
	if actual := Escape(unsafeText + "\x9b\n"); actual != expected {
		t.Errorf("Escape = %q, expected %q", actual, expected)
	}
}

func TestEscapeJSON_KeepsTheValue(t *testing.T) {
	encoded, _ := json.Marshal(unsafeText)
	escaped := EscapeJSON(string(encoded))
	var decoded string
	if err := json.Unmarshal([]byte(escaped), &decoded); err != nil || decoded != unsafeText || strings.ContainsFunc(escaped, isUnsafe) {
		t.Errorf("EscapeJSON = %q, which decodes to %q, %v", escaped, decoded, err)
	}
}

func TestEscapingWriter_CharactersSplitAcrossWrites(t *testing.T) {
	var actual strings.Builder
	writer := escapingWriter{destination: &actual}
	for _, b := range []byte(unsafeText + "\n") {
		if _, err := writer.Write([]byte{b}); err != nil {
			t.Fatal(err)
		}
	}
	if expected := Escape(unsafeText) + "\n"; actual.String() != expected {
		t.Errorf("wrote %q, expected %q", actual.String(), expected)
	}
}
