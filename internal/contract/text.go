package contract

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxText is the length in bytes of the longest text taken from a learner.
const maxText = 2000

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

// CheckName returns an error unless name can be that of a learner or an option.
// Such a name is safe in a file name and on a command line.
func CheckName(name string) error {
	const maxName = 64
	if len(name) > maxName || !namePattern.MatchString(name) {
		return fmt.Errorf("%.80q is not a valid name: use up to %d letters, digits, '_', '-' and '.', and begin with a letter or digit", name, maxName)
	}
	return nil
}

// CleanText makes a learner's error or log line one short line that is safe on a terminal.
func CleanText(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "..."
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if isControl(r) {
			return ' '
		}
		return r
	}, text))
}

func checkText(what, text string) error {
	if len(text) > maxText {
		return fmt.Errorf("%s is longer than %d bytes", what, maxText)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, isControl) {
		return fmt.Errorf("%s is not one line of printable text: %.80q", what, text)
	}
	return nil
}

// checkLabel is checkText for text that must be there.
func checkLabel(what, text string) error {
	if text == "" {
		return fmt.Errorf("%s is empty", what)
	}
	return checkText(what, text)
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
