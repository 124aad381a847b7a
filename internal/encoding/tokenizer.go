package encoding

import (
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"
)

// maxTextBytes is the length of the prefix of a text that is tokenised.
const maxTextBytes = 64 << 10

// unspacedScripts are written without spaces between words.
var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan,
}

// firstUnspacedRune is below every character of unspacedScripts.
const firstUnspacedRune = 0xe00

// runeClass is the role of a character in tokenisation.
type runeClass int

const (
	separatorRune runeClass = iota
	// wordRune is a letter, a digit, a combining mark or an underscore.
	wordRune
	// singleRune is a word by itself: a character of an unspaced script, a currency sign or an emoji.
	singleRune
)

func classifyRune(r rune) runeClass {
	switch {
	case r >= 'a' && r <= 'z', r >= '0' && r <= '9', r == '_':
		return wordRune
	case r == '$':
		return singleRune
	case r < utf8.RuneSelf, r == utf8.RuneError:
		return separatorRune
	case r >= firstUnspacedRune && unicode.In(r, unspacedScripts...), unicode.In(r, unicode.So, unicode.Sc):
		return singleRune
	case unicode.In(r, unicode.L, unicode.N, unicode.M):
		return wordRune
	}
	return separatorRune
}

// tokenizer splits texts into words and pairs of adjacent words, after NFKC
// normalisation and lower-casing. In an unspaced script those are characters and
// character bigrams. It serves one goroutine.
type tokenizer struct {
	words  []byte // the words so far, each followed by a space
	hashes []uint64
	// previousStart and start locate the previous word and the current one in words.
	previousStart, start int
}

// hashTokens returns the XXH3 hash of each token of text, with repeats. A pair is
// hashed with a space between its words. The result is valid until the next call.
func (t *tokenizer) hashTokens(text string) []uint64 {
	*t = tokenizer{words: t.words[:0], hashes: t.hashes[:0]}
	for _, r := range norm.NFKC.String(text[:min(len(text), maxTextBytes)]) {
		r = unicode.ToLower(r)
		class := classifyRune(r)
		if class != wordRune {
			t.endWord()
		}
		if class != separatorRune {
			t.words = utf8.AppendRune(t.words, r)
		}
		if class == singleRune {
			t.endWord()
		}
	}
	t.endWord()
	return t.hashes
}

func (t *tokenizer) endWord() {
	if t.start == len(t.words) {
		return
	}
	t.hashes = append(t.hashes, xxh3.Hash(t.words[t.start:]))
	if t.start > 0 {
		t.hashes = append(t.hashes, xxh3.Hash(t.words[t.previousStart:]))
	}
	t.words = append(t.words, ' ')
	t.previousStart = t.start
	t.start = len(t.words)
}

// hasSeveralWords reports whether text has words that a space or a list separator
// divides, or characters of an unspaced script. Identifiers, paths and e-mail addresses have neither.
func hasSeveralWords(text string) bool {
	hasWord := false
	isDivided := false
	for _, r := range text[:min(len(text), maxTextBytes)] {
		switch class := classifyRune(unicode.ToLower(r)); {
		case class == separatorRune:
			isDivided = isDivided || hasWord && (unicode.IsSpace(r) || r == ',' || r == ';' || r == '|')
		case isDivided, hasWord && class == singleRune && unicode.IsLetter(r):
			return true
		default:
			hasWord = true
		}
	}
	return false
}
