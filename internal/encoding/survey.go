package encoding

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/parallel"
	"github.com/arrowfit/arrowfit/learner/api"
	"github.com/arrowfit/arrowfit/model"
)

// Limits on the keys of categories, codes and tokens. The columns share them evenly.
const (
	// maxSurveyKeys bounds the survey of one partition, to about 0.8 MB.
	maxSurveyKeys = 1 << 16
	// maxMergedKeys bounds the sum of all surveys.
	maxMergedKeys = 1 << 19
	// minColumnKeys is what a column gets however many there are.
	minColumnKeys = maxPlainValues + 1
)

// Survey is a bounded, mergeable summary of one partition of the data. The sum over
// all partitions gives the target, and what a sample of the rows lacks of each column.
type Survey struct {
	TargetStats
	Columns []ColumnSurvey `json:"columns,omitempty"`
}

// ColumnSurvey summarises one candidate column.
type ColumnSurvey struct {
	// Column has no statistics but Min, Max and Missing. A number with no value has Min above Max.
	model.Column
	// Keys counts the strings, or the values of a column that could be integer codes.
	Keys keyCounts `json:"keys,omitempty"`
	// Values lists the strings if they may be stored as they are.
	Values model.Labels `json:"values,omitempty"`
	// TokenRows counts the rows with each token, among TextRows sampled rows of TextBytes in all.
	TokenRows keyCounts `json:"token_rows,omitempty"`
	TextRows  int64     `json:"text_rows,omitempty"`
	TextBytes int64     `json:"text_bytes,omitempty"`
}

// keyCounts is in descending order of priority. Its JSON is a compact string.
type keyCounts []KeyCount

func (c keyCounts) MarshalText() ([]byte, error) {
	var packed []byte
	for _, entry := range c {
		packed = binary.LittleEndian.AppendUint64(packed, entry.Key)
		packed = binary.AppendUvarint(packed, uint64(entry.Count))
	}
	return base64.StdEncoding.AppendEncode(nil, packed), nil
}

func (c *keyCounts) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	for *c = nil; err == nil && len(packed) > 0; {
		count, size := binary.Uvarint(packed[min(8, len(packed)):])
		if size <= 0 || int64(count) <= 0 {
			return errors.New("a list of key counts is malformed")
		}
		*c = append(*c, KeyCount{binary.LittleEndian.Uint64(packed), int64(count)})
		packed = packed[8+size:]
	}
	return err
}

// boundedCounter counts the most frequent keys of a stream. Ties go to the lowest
// keys, so that different partitions keep the same rare ones.
type boundedCounter struct {
	counter *KeyCounter
	limit   int
}

func newBoundedCounter(limit int) *boundedCounter { return &boundedCounter{NewKeyCounter(), limit} }

func (b *boundedCounter) add(key uint64, count int64) {
	b.counter.Add(key, count)
	if b.counter.size < 4*b.limit {
		return
	}
	kept := b.getCounts()
	b.counter = NewKeyCounter()
	for _, entry := range kept {
		b.counter.Add(entry.Key, entry.Count)
	}
}

func (b *boundedCounter) getCounts() keyCounts {
	counts := b.counter.getEntries()
	sortByCount(counts)
	return slices.Clone(counts[:min(len(counts), b.limit)])
}

func mergeKeyCounts(a, b keyCounts, limit int) keyCounts {
	if len(b) == 0 {
		return a
	}
	counter := newBoundedCounter(limit)
	for _, entry := range slices.Concat(a, b) {
		counter.add(entry.Key, entry.Count)
	}
	return counter.getCounts()
}

// hasKeys reports whether the column is a string, or has the range of an integer code.
func (c *ColumnSurvey) hasKeys() bool {
	isScalarNumber := c.Kind == cells.Number && c.Length == 0
	return c.Kind == cells.Text || isScalarNumber && c.Max[0]-c.Min[0] >= minCodeValues && !hasFraction(c.Min[0]) && !hasFraction(c.Max[0])
}

func (s *Survey) getKeyLimit(total int) int {
	columnCount := 0
	for i := range s.Columns {
		columnCount += convertBool(s.Columns[i].hasKeys())
	}
	return max(total/max(columnCount, 1), minColumnKeys)
}

// ComputeSurvey returns the survey of rows. task may be empty.
func ComputeSurvey(ctx context.Context, rows Rows, task api.Task) (s Survey, err error) {
	if s.TargetStats, err = ComputeTargetStats(ctx, rows, task); err != nil || rows.RowCount() == 0 {
		return s, err
	}
	schema := rows.Schema()
	sums := kernel.NewSums(schema.Layout.NumberCount())
	if width := schema.Layout.NumberCount(); width > 0 {
		if sums, err = computeSums(ctx, rows, newFeatureSource(width), sums); err != nil {
			return s, err
		}
	}
	for i, c := range schema.Columns {
		offset := schema.Layout.Offsets[i].Raw
		for k := offset; k < offset+c.Numbers(); k++ {
			c.Min = append(c.Min, min(sums.Min[k], math.MaxFloat64))
			c.Max = append(c.Max, max(sums.Max[k], -math.MaxFloat64))
			c.Missing += rows.RowCount() - int64(sums.Finite[k])
		}
		s.Columns = append(s.Columns, ColumnSurvey{Column: c})
	}
	limit := s.getKeyLimit(maxSurveyKeys)
	return s, parallel.Each(ctx, min(rows.ThreadCount(), maxCountingWorkers), len(s.Columns), func(_, i int) error {
		c := &s.Columns[i]
		if !c.hasKeys() {
			return nil
		}
		return c.countKeys(ctx, rows, schema.Layout.Offsets[i].Raw, limit)
	})
}

func (c *ColumnSurvey) countKeys(ctx context.Context, rows Rows, offset, limit int) error {
	source := keySource{offset: offset, isCode: c.Kind != cells.Text}
	fractionKey := getCodeKey(0.5)
	counter := newBoundedCounter(limit)
	err := rows.NewScanner().Scan(0, rows.RowCount(), func(block Block) {
		for row := 0; row < block.RowCount && ctx.Err() == nil; row++ {
			if key := source.getKey(&block, row); key == cells.NoKey {
				c.Missing += int64(convertBool(!source.isCode))
			} else if key != fractionKey {
				counter.add(key, 1)
			}
		}
	})
	c.Keys = counter.getCounts()
	if err != nil || source.isCode {
		return err
	}
	if len(c.Keys) <= maxPlainValues {
		strings, err := rows.LookUpStrings(c.Keys)
		if err != nil {
			return err
		}
		c.setValues(slices.Collect(maps.Values(strings)))
	}
	if len(c.Keys) <= 1 || c.Declared == model.DeclaredCategorical {
		return nil
	}
	return c.countTokens(rows, offset, limit)
}

func (c *ColumnSurvey) setValues(values []string) {
	slices.Sort(values)
	c.Values = slices.Compact(values)
	if needsHashing(len(c.Keys), c.Values) || len(c.Values) != len(c.Keys) {
		c.Values = nil
	}
}

// surveyedTextRows is the size of the sample in which tokens are counted.
const surveyedTextRows = 1 << 16

func (c *ColumnSurvey) countTokens(rows Rows, slot, limit int) error {
	var t tokenizer
	counter := newBoundedCounter(limit)
	multiWordCount := 0
	err := scanStringSample(rows, []int{slot}, surveyedTextRows, tokenSampleRuns, func(_ int, text string) {
		if text == "" || c.TextBytes > 4*tokenSampleBytes {
			return
		}
		c.TextRows++
		c.TextBytes += int64(min(len(text), maxTextBytes))
		multiWordCount += convertBool(hasSeveralWords(text))
		if multiWordCount == 0 {
			return
		}
		hashes := t.hashTokens(text)
		slices.Sort(hashes)
		for _, hash := range slices.Compact(hashes) {
			counter.add(hash, 1)
		}
	})
	if float64(multiWordCount) >= minMultiWordShare*float64(c.TextRows) {
		c.TokenRows = counter.getCounts()
	}
	return err
}

// Add merges the survey of another partition into s. Of a column whose type differs
// between them, it keeps the first.
func (s *Survey) Add(other Survey) error {
	if err := s.addStats(other.TargetStats); err != nil {
		return err
	}
	for i := range other.Columns {
		if c := &other.Columns[i]; len(c.Min) != c.Numbers() || len(c.Max) != c.Numbers() {
			return fmt.Errorf("the survey of column %q has %d minima and %d maxima, expected %d", c.Name, len(c.Min), len(c.Max), c.Numbers())
		}
	}
	limit := s.getKeyLimit(maxMergedKeys)
	s.Columns = slices.Clone(s.Columns)
	indices := s.indexColumns()
	for _, added := range other.Columns {
		if index, isKnown := indices[added.Name]; !isKnown {
			s.Columns = append(s.Columns, added)
		} else if c := &s.Columns[index]; haveSameType(&c.Column, &added.Column) {
			c.merge(&added, limit)
		}
	}
	return nil
}

func (s *Survey) indexColumns() map[string]int {
	indices := make(map[string]int, len(s.Columns))
	for i := range s.Columns {
		indices[s.Columns[i].Name] = i
	}
	return indices
}

func haveSameType(a, b *model.Column) bool { return a.Kind == b.Kind && a.Length == b.Length }

func (c *ColumnSurvey) merge(other *ColumnSurvey, limit int) {
	c.Min = slices.Clone(c.Min)
	c.Max = slices.Clone(c.Max)
	for k := range c.Min {
		c.Min[k] = min(c.Min[k], other.Min[k])
		c.Max[k] = max(c.Max[k], other.Max[k])
	}
	c.Missing += other.Missing
	c.Keys = mergeKeyCounts(c.Keys, other.Keys, limit)
	c.setValues(slices.Concat(c.Values, other.Values))
	c.TokenRows = mergeKeyCounts(c.TokenRows, other.TokenRows, limit)
	c.TextRows += other.TextRows
	c.TextBytes += other.TextBytes
}
