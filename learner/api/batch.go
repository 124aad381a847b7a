package api

// Batch is a sequence of rows. Its slices are read-only, and valid only during the
// call that they are passed to. Job.Layout gives the size of its matrices.
type Batch struct {
	Rows, Width int
	// Features holds Rows x Width finite numbers, row by row.
	Features []float32
	// Classes holds each row's class number when training a classifier.
	Classes []int32
	// Targets holds each row's target, scaled to mean 0 and standard deviation 1, when
	// training a regression.
	Targets []float32
	// Weights is empty if the rows are unweighted. Otherwise each is above 0, and
	// their mean over an epoch is 1.
	Weights []float32
	// Measuring marks rows that are sent for evaluation or statistics, not for training.
	Measuring bool

	// Ranks holds, row by row, the quantile rank of each real number in Features:
	// from 0 to 1, MissingRank or FutureRank. Knot k of n has the rank k/(n-1), and
	// values between knots are interpolated linearly.
	Ranks []float32
	// Categories holds, row by row, the index of each category column's value.
	Categories []int32
	// The tokens of text t in row i are Tokens[TokenOffsets[k]:TokenOffsets[k+1]],
	// where k = i*Layout.TextCount + t. The first offset need not be 0. Each token
	// occurs once in a text, and the squares of a text's TokenWeights sum to 1.
	TokenOffsets []int32
	Tokens       []int32
	TokenWeights []float32
	// Folds holds each row's fold, from 0 to FoldCount-1. It is the same in every epoch.
	Folds []int32
}

// Row returns the features of row i.
func (b Batch) Row(i int) []float32 { return b.Features[i*b.Width : (i+1)*b.Width] }

// RowRanks returns the ranks of row i.
func (b Batch) RowRanks(i int) []float32 { return sliceRows(b.Ranks, b.Rows, i, i+1) }

// RowCategories returns the category indices of row i.
func (b Batch) RowCategories(i int) []int32 { return sliceRows(b.Categories, b.Rows, i, i+1) }

// TextCount is the number of texts in each row, or 0 if there are no rows.
func (b Batch) TextCount() int {
	if b.Rows == 0 || len(b.TokenOffsets) == 0 {
		return 0
	}
	return (len(b.TokenOffsets) - 1) / b.Rows
}

// RowTokens returns the token indices and weights of one text of row i.
func (b Batch) RowTokens(i, text int) (tokens []int32, weights []float32) {
	offsets := b.TokenOffsets[i*b.TextCount()+text:]
	return b.Tokens[offsets[0]:offsets[1]], b.TokenWeights[offsets[0]:offsets[1]]
}

// Weight returns the weight of row i.
func (b Batch) Weight(i int) float32 {
	if len(b.Weights) == 0 {
		return 1
	}
	return b.Weights[i]
}

// Slice returns rows from..to-1, sharing b's memory.
func (b Batch) Slice(from, to int) Batch {
	if textCount := b.TextCount(); textCount > 0 {
		b.TokenOffsets = b.TokenOffsets[from*textCount : to*textCount+1]
	}
	b.Features = b.Features[from*b.Width : to*b.Width]
	b.Ranks = sliceRows(b.Ranks, b.Rows, from, to)
	b.Categories = sliceRows(b.Categories, b.Rows, from, to)
	b.Classes = sliceVector(b.Classes, from, to)
	b.Targets = sliceVector(b.Targets, from, to)
	b.Weights = sliceVector(b.Weights, from, to)
	b.Folds = sliceVector(b.Folds, from, to)
	b.Rows = to - from
	return b
}

// Append copies the rows of other to the end of b, which must own its memory.
func (b *Batch) Append(other Batch) {
	if other.TextCount() > 0 {
		if len(b.TokenOffsets) == 0 {
			b.TokenOffsets = append(b.TokenOffsets, int32(len(b.Tokens)))
		}
		first := other.TokenOffsets[0]
		last := other.TokenOffsets[len(other.TokenOffsets)-1]
		for _, offset := range other.TokenOffsets[1:] {
			b.TokenOffsets = append(b.TokenOffsets, offset-first+int32(len(b.Tokens)))
		}
		b.Tokens = append(b.Tokens, other.Tokens[first:last]...)
		b.TokenWeights = append(b.TokenWeights, other.TokenWeights[first:last]...)
	}
	b.Rows += other.Rows
	b.Width = other.Width
	b.Features = append(b.Features, other.Features...)
	b.Ranks = append(b.Ranks, other.Ranks...)
	b.Categories = append(b.Categories, other.Categories...)
	b.Classes = append(b.Classes, other.Classes...)
	b.Targets = append(b.Targets, other.Targets...)
	b.Weights = append(b.Weights, other.Weights...)
	b.Folds = append(b.Folds, other.Folds...)
}

// Reset removes all rows from b and keeps its memory for Append.
func (b *Batch) Reset() {
	*b = Batch{
		Features:     b.Features[:0],
		Ranks:        b.Ranks[:0],
		Categories:   b.Categories[:0],
		TokenOffsets: b.TokenOffsets[:0],
		Tokens:       b.Tokens[:0],
		TokenWeights: b.TokenWeights[:0],
		Classes:      b.Classes[:0],
		Targets:      b.Targets[:0],
		Weights:      b.Weights[:0],
		Folds:        b.Folds[:0],
	}
}

func sliceVector[T any](values []T, from, to int) []T {
	if len(values) == 0 {
		return nil
	}
	return values[from:to]
}

func sliceRows[T any](values []T, rowCount, from, to int) []T {
	if len(values) == 0 {
		return nil
	}
	width := len(values) / rowCount
	return values[from*width : to*width]
}

// StripLabels returns only the inputs of b, as Predict takes them.
func (b Batch) StripLabels() Batch {
	b.Classes = nil
	b.Targets = nil
	b.Weights = nil
	b.Folds = nil
	return b
}
