package encoding

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/arrowfit/arrowfit/learner/api"
)

func hashStrings(tokens ...string) (hashes []uint64) {
	for _, token := range tokens {
		hashes = append(hashes, xxh3.HashString(token))
	}
	return hashes
}

func TestHashTokens_GivesWordsAndPairs(t *testing.T) {
	for text, expected := range map[string][]string{
		"":                {},
		" ... \xff":       {},
		"Good, VERY good": {"good", "very", "good very", "good", "very good"},
		"Cafe\u0301 ＡＢ":   {"café", "ab", "café ab"},
		"Привет мир":      {"привет", "мир", "привет мир"},
		"नमस्ते जी":       {"नमस्ते", "जी", "नमस्ते जी"},
		"很好吃":             {"很", "好", "很 好", "吃", "好 吃"},
		"ไทย":             {"ไ", "ท", "ไ ท", "ย", "ท ย"},
		"£5👍":             {"£", "5", "£ 5", "👍", "5 👍"},
	} {
		if actual := new(tokenizer).hashTokens(text); !slices.Equal(actual, hashStrings(expected...)) {
			t.Errorf("%q has %d tokens that differ from %q", text, len(actual), expected)
		}
	}
}

func TestHashTokens_ReadsOnlyPrefixOfLongText(t *testing.T) {
	const expected = maxTextBytes - 1 // words of 2 bytes, and their pairs
	if actual := len(new(tokenizer).hashTokens(strings.Repeat("a ", maxTextBytes))); actual != expected {
		t.Errorf("%d tokens, expected %d", actual, expected)
	}
}

func TestHasSeveralWords(t *testing.T) {
	for text, expected := range map[string]bool{
		"truck driver": true, "Drama|Comedy": true, "很好": true,
		" driver ": false, "ann@example.com": false, "550e8400-e29b-41d4": false, "/a/b.txt": false, "5€": false,
	} {
		if actual := hasSeveralWords(text); actual != expected {
			t.Errorf("hasSeveralWords(%q) = %v, expected %v", text, actual, expected)
		}
	}
}

func TestAppendTokens_GivesDistinctTokensOfUnitLength(t *testing.T) {
	e := textEncoder{index: newKeyIndex(hashStrings("red", "car")), weights: []float32{3, 4}}
	batch := api.Batch{TokenOffsets: []int32{0}}
	for _, text := range []string{"car red CAR unknown", "unknown", "red"} {
		e.appendTokens(&batch, new(tokenizer), text)
	}
	isNear := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }
	if !slices.Equal(batch.TokenOffsets, []int32{0, 2, 2, 3}) || !slices.Equal(batch.Tokens, []int32{2, 3, 2}) ||
		!slices.EqualFunc(batch.TokenWeights, []float32{0.6, 0.8, 1}, isNear) {
		t.Errorf("offsets %v, tokens %v, weights %v", batch.TokenOffsets, batch.Tokens, batch.TokenWeights)
	}
}
