package encoding

import (
	"context"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// A string column gets tokens if it has over minTextValues distinct values, those
// average under maxRowsPerText rows each, and minMultiWordShare of its rows have
// several words. It also stays a category unless maxCategoryUniqueShare of its rows
// have a unique value. So a column near a threshold has both encodings.
const (
	minTextValues          = 32
	maxRowsPerText         = 20
	minMultiWordShare      = 0.25
	maxCategoryUniqueShare = 0.8
)

// MaxTokens is the most tokens of a column that get an index.
const MaxTokens = 30_000

// Tokens are counted in a sample of rows that holds about tokenSampleBytes of text.
const (
	tokenSampleBytes = 6 << 20
	tokenSampleRuns  = 64
	maxTokenWorkers  = 2
)

// GetTextColumnName returns the column of a record of raw rows that holds the strings of a text.
func GetTextColumnName(textOffset int) string { return "text" + strconv.Itoa(textOffset) }

// textStats describes the sampled strings of one column.
type textStats struct{ rowCount, multiWordCount, byteCount int }

// fitTexts gives tokens to the string columns that hold free text.
func (f *fitter) fitTexts(ctx context.Context) error {
	var indices, slots []int
	for i := range f.columns {
		if f.mayBeText(i) {
			indices = append(indices, i)
			slots = append(slots, f.layout.Offsets[i].Raw)
		}
	}
	if len(indices) == 0 {
		return nil
	}
	stats := make([]textStats, len(indices))
	err := scanStringSample(f.rows, slots, inferenceSampleRows, inferenceRunCount, func(k int, text string) {
		if text != "" {
			stats[k].rowCount++
			stats[k].multiWordCount += convertBool(hasSeveralWords(text))
			stats[k].byteCount += len(text)
		}
	})
	if err != nil {
		return err
	}
	return parallel.Each(ctx, min(f.rows.ThreadCount(), maxTokenWorkers), len(indices), func(_, k int) error {
		s := stats[k]
		if s.rowCount == 0 || f.getPrevious(indices[k]) == nil && float64(s.multiWordCount) < minMultiWordShare*float64(s.rowCount) {
			return nil
		}
		return fitTokens(&f.columns[indices[k]], f.rows, slots[k], s.byteCount/s.rowCount)
	})
}

func (f *fitter) mayBeText(index int) bool {
	if previous := f.getPrevious(index); previous != nil {
		return previous.Tokens != nil
	}
	c := &f.columns[index]
	if c.Kind != cells.Text || c.Declared == model.DeclaredCategorical || f.reasons[index] != "" {
		return false
	}
	keys := f.recurring[index]
	return keys.distinctCount > minTextValues && f.rows.RowCount()-keys.missingRows < maxRowsPerText*int64(keys.distinctCount)
}

// fitTokens gives c the tokens that occur in at least two rows, and its length. It
// leaves c unchanged if none of those tokens tells rows apart.
func fitTokens(c *model.Column, rows Rows, slot, meanBytes int) error {
	var t tokenizer
	var occurrences []uint64 // each token once for each row that has it
	var lengths []float64
	var textCount int64
	sampleSize := int64(tokenSampleBytes / (min(meanBytes, maxTextBytes) + 8))
	err := scanStringSample(rows, []int{slot}, sampleSize, tokenSampleRuns, func(_ int, text string) {
		lengths = append(lengths, getLogLength(text))
		// The second condition bounds the memory if meanBytes was an underestimate.
		if text != "" && len(occurrences) < tokenSampleBytes/2 {
			hashes := t.hashTokens(text)
			slices.Sort(hashes)
			occurrences = append(occurrences, slices.Compact(hashes)...)
			textCount++
		}
	})
	if err != nil {
		return err
	}
	sortKeys(occurrences)
	var counts []KeyCount
	for start, end := 0, 0; start < len(occurrences); start = end {
		for end < len(occurrences) && occurrences[end] == occurrences[start] {
			end++
		}
		if end-start >= 2 {
			counts = append(counts, KeyCount{occurrences[start], int64(end - start)})
		}
	}
	sortByCount(counts)
	if len(counts) == 0 || counts[len(counts)-1].Count == textCount {
		return nil
	}
	c.Tokens = &model.Tokens{MeanBytes: meanBytes}
	for _, entry := range counts[:min(len(counts), MaxTokens)] {
		c.Tokens.Hashes = append(c.Tokens.Hashes, entry.Key)
		c.Tokens.Weights = append(c.Tokens.Weights, getTokenWeight(entry.Count, textCount))
	}
	if length, ok := fitDerivedNumber(model.LengthPart, lengths); ok {
		c.Derived = append(c.Derived, length)
	}
	return nil
}

// getTokenWeight returns the inverse document frequency of a token that is in rowCount of textCount texts.
func getTokenWeight(rowCount, textCount int64) float32 {
	return float32(math.Log(float64(textCount)/float64(rowCount)) + 1)
}

func getLogLength(text string) float64 { return math.Log1p(float64(utf8.RuneCountInString(text))) }

// textEncoder encodes one column as tokens, and derives its length.
type textEncoder struct {
	columnIndex int
	keyOffset   int
	// lengthOffset locates the length among the derived numbers. It is -1 if there is none.
	lengthOffset int
	index        keyIndex
	weights      []float32
}

// appendTokens appends the known tokens of text to dst, with IDF weights of unit length.
func (e *textEncoder) appendTokens(dst *api.Batch, t *tokenizer, text string) {
	start := len(dst.Tokens)
	for _, hash := range t.hashTokens(text) {
		if index := e.index.find(hash); index != api.UnknownCategory {
			dst.Tokens = append(dst.Tokens, index)
		}
	}
	slices.Sort(dst.Tokens[start:])
	tokens := slices.Compact(dst.Tokens[start:])
	dst.Tokens = dst.Tokens[:start+len(tokens)]
	var squares float64
	for _, index := range tokens {
		weight := float64(e.weights[index-api.FirstCategory])
		squares += weight * weight
	}
	scale := float32(1 / math.Sqrt(squares))
	for _, index := range tokens {
		dst.TokenWeights = append(dst.TokenWeights, e.weights[index-api.FirstCategory]*scale)
	}
	dst.TokenOffsets = append(dst.TokenOffsets, int32(len(dst.Tokens)))
}

// encodeTexts appends the tokens of the rows of src that start at first to dst, and writes their lengths to derived.
func (n *Normalizer) encodeTexts(dst *api.Batch, derived kernel.Matrix[float64], src RawRows, first int) {
	if len(dst.TokenOffsets) == 0 {
		dst.TokenOffsets = append(dst.TokenOffsets, int32(len(dst.Tokens)))
	}
	var t tokenizer
	for i := range dst.Rows {
		for k := range n.texts {
			e := &n.texts[k]
			text := ""
			if src.Keys[(first+i)*n.layout.KeyCount+e.keyOffset] != cells.NoKey {
				text = src.texts[k](first + i)
			} else {
				n.counter.add(e.columnIndex, 1, 0)
			}
			e.appendTokens(dst, &t, text)
			if e.lengthOffset >= 0 {
				derived.Row(i)[e.lengthOffset] = getLogLength(text)
			}
		}
	}
}
