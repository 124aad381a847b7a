// Package nonfinite makes the JSON that Python writes valid.
package nonfinite

import "bytes"

// Replace rewrites, in place, the NaN and Infinity that Python's json module
// writes outside strings, as valid JSON that arrowfit reads as missing: "" and 1e999.
func Replace(text []byte) {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
		return
	}
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case inString:
			inString = c != '"' && c != '\n' && c != '\r'
		case c == '"':
			inString = true
		case c == 'N' && bytes.HasPrefix(text[i:], []byte("NaN")):
			i += copy(text[i:], `"" `) - 1
		case c == 'I' && bytes.HasPrefix(text[i:], []byte("Infinity")):
			copy(text[i:], "1e999   ")
		}
	}
}
