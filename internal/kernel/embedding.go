package kernel

// EmbeddingSize is the number of floats in one embedding.
const EmbeddingSize = 4

// extraTableRows is the number of rows that an interpolation table has beyond its segment count.
const extraTableRows = 4

// maxTableRows bounds an interpolation table, whose row indices the assembly masks.
const maxTableRows = 1 << 16

// TableRows returns the number of rows of an interpolation table. Row 0 is for
// ranks far below 0. Rows 1 to segmentCount+1 are the evenly spaced knots from
// rank 0 to rank 1. The next row is for ranks far above 1, and the last is padding.
func TableRows(segmentCount int) int { return segmentCount + extraTableRows }

func checkInterpolation(x, table, ranks *Mat) (hasValues bool) {
	width := EmbeddingSize * ranks.Cols
	require(ranks.is(ranks.Rows, ranks.Cols) && x.is(ranks.Rows, width) && table.is(table.Rows, width), badShape)
	require(table.Rows > extraTableRows && table.Rows <= maxTableRows, badShape)
	return !ranks.empty()
}

// Interpolate sets embedding j of each row of x to the linear interpolation, at
// column j of ranks, between rows of embedding j of table. See TableRows.
func Interpolate(x, table, ranks Mat) {
	if checkInterpolation(&x, &table, &ranks) {
		interpolateKernel(&x, &table, &ranks, float32(table.Rows-extraTableRows))
	}
}

// InterpolateBackward adds to table the gradient of Interpolate, given the
// gradient dx of its output, row by row in order.
func InterpolateBackward(dx, table, ranks Mat) {
	if checkInterpolation(&dx, &table, &ranks) {
		interpolateBackwardKernel(&dx, &table, &ranks, float32(table.Rows-extraTableRows))
	}
}

// locateRank returns the table row at or below rank, and the weight of the next row.
func locateRank(rank, segmentCount float32) (row int, fraction float32) {
	position := min(float32(rank*segmentCount)+1, segmentCount+2)
	if !(position > 0) {
		return 0, 0
	}
	return int(position), position - float32(int(position))
}

func interpolateGo(x, table, ranks *Mat, segmentCount float32) {
	for i := range ranks.Rows {
		x := x.Row(i)
		for j, rank := range ranks.Row(i) {
			row, fraction := locateRank(rank, segmentCount)
			lower, upper := table.Row(row), table.Row(row+1)
			for k := EmbeddingSize * j; k < EmbeddingSize*(j+1); k++ {
				x[k] = lower[k] + fraction*(upper[k]-lower[k])
			}
		}
	}
}

func interpolateBackwardGo(x, table, ranks *Mat, segmentCount float32) {
	for i := range ranks.Rows {
		x := x.Row(i)
		for j, rank := range ranks.Row(i) {
			row, fraction := locateRank(rank, segmentCount)
			lower, upper := table.Row(row), table.Row(row+1)
			for k := EmbeddingSize * j; k < EmbeddingSize*(j+1); k++ {
				share := fraction * x[k]
				lower[k] += x[k] - share
				upper[k] += share
			}
		}
	}
}

// Lookup is one term of a sparse product between a table of embeddings and a
// matrix. Both offsets count floats. The assembly depends on the order of the fields.
type Lookup struct {
	TableOffset, MatrixOffset int
	Weight                    float32
}

// Gather adds, for each lookup in order, Weight times the embedding of table to
// that of matrix.
func Gather(matrix, table []float32, lookups []Lookup) {
	if len(lookups) > 0 {
		require(!gatherKernel(matrix, table, lookups), badLookup)
	}
}

// Scatter adds, for each lookup in order, factor times Weight times the
// embedding of matrix to that of table. The table offsets are first combined
// with mask by a bitwise AND, so that a small table can hold a hashed sum; -1 keeps them.
func Scatter(matrix, table []float32, lookups []Lookup, factor float32, mask int) {
	if len(lookups) > 0 {
		require(!scatterKernel(matrix, table, lookups, factor, mask), badLookup)
	}
}

const badLookup = "a lookup is outside its table or matrix"

func isOutside(values []float32, offset int) bool {
	return offset < 0 || offset > len(values)-EmbeddingSize
}

func gatherGo(matrix, table []float32, lookups []Lookup) (outOfRange bool) {
	for _, lookup := range lookups {
		if isOutside(matrix, lookup.MatrixOffset) || isOutside(table, lookup.TableOffset) {
			return true
		}
		for k := range EmbeddingSize {
			matrix[lookup.MatrixOffset+k] += lookup.Weight * table[lookup.TableOffset+k]
		}
	}
	return false
}

func scatterGo(matrix, table []float32, lookups []Lookup, factor float32, mask int) (outOfRange bool) {
	for _, lookup := range lookups {
		offset := lookup.TableOffset & mask
		if isOutside(matrix, lookup.MatrixOffset) || isOutside(table, offset) {
			return true
		}
		for k := range EmbeddingSize {
			table[offset+k] += factor * lookup.Weight * matrix[lookup.MatrixOffset+k]
		}
	}
	return false
}
