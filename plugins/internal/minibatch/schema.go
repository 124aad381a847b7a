package minibatch

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/arrowfit/arrowfit/learner"
)

// schema is what a network must know of a job's rows.
type schema struct {
	layout learner.Layout
	// columns is nil if the rows are not typed.
	columns []column
	// featureKeys identifies each feature across jobs whose columns differ.
	featureKeys []inputKey
	// reals has the column of each real feature, and sparse the category and text columns.
	reals  []*column
	sparse []*column
}

// column is a learner.Column whose name is reduced to a hash, so that a state can hold it.
type column struct {
	learner.Column
	key int64
}

// inputKey identifies one number among a network's inputs.
type inputKey struct {
	column int64
	// index counts the column's features, and part the numbers that are computed from one feature.
	index, part int
}

func hashColumns(described []learner.Column) []column {
	columns := make([]column, len(described))
	for i, c := range described {
		hash := fnv.New64a()
		fmt.Fprintf(hash, "%q %q %s", c.Name, c.Part, c.Kind)
		columns[i].key = int64(hash.Sum64())
		columns[i].Column = learner.Column{Kind: c.Kind, Length: c.Length, Cardinality: c.Cardinality, Offset: c.Offset}
	}
	return columns
}

// newSchema returns the schema of typed columns, or of dense inputs if columns is nil.
func newSchema(columns []column, dense learner.Inputs, plan learner.Plan) *schema {
	job := learner.Job{Inputs: dense}
	for _, c := range columns {
		job.Columns = append(job.Columns, c.Column)
	}
	plan.Typed = columns != nil
	s := &schema{layout: job.Layout(plan), columns: columns}
	s.featureKeys = make([]inputKey, s.layout.Width)
	s.reals = make([]*column, s.layout.Inputs.Real)
	for i := range columns {
		c := &columns[i]
		if c.Kind == learner.CategoryKind || c.Kind == learner.TextKind {
			s.sparse = append(s.sparse, c)
			continue
		}
		for index := range c.Width() {
			s.featureKeys[c.Offset+index] = inputKey{column: c.key, index: index}
			if c.Kind == learner.NumberKind || c.Kind == learner.TimeKind {
				s.reals[c.Offset+index] = c
			}
		}
	}
	return s
}

// isMostlyNumeric reports whether plain numbers far outnumber the columns that only embeddings can describe.
func (s *schema) isMostlyNumeric() bool {
	const minNumbersPerColumn = 8
	count := len(s.sparse)
	for _, c := range s.columns {
		if c.Kind == learner.TimeKind {
			count++
		}
	}
	return s.layout.Inputs.Width() >= minNumbersPerColumn*count
}

// columnKinds numbers the kinds in a saved state.
var columnKinds = []learner.Kind{
	learner.NumberKind, learner.TimeKind, learner.CategoryKind, learner.TextKind, learner.ComplexKind, learner.BicomplexKind,
}

const columnFieldCount = 5

func encodeColumns(columns []column) (fields []int64) {
	for _, c := range columns {
		kind := slices.Index(columnKinds, c.Kind)
		fields = append(fields, c.key, int64(kind), int64(c.Length), int64(c.Cardinality), int64(c.Offset))
	}
	return fields
}

// decodeColumns inverts encodeColumns, for columns that must all be among those of the job.
func decodeColumns(fields []int64, job *schema) ([]column, error) {
	current := map[int64]column{}
	for _, c := range job.columns {
		current[c.key] = c
	}
	var columns []column
	var width, lastOffset int
	for record := range slices.Chunk(fields[:len(fields)/columnFieldCount*columnFieldCount], columnFieldCount) {
		c, found := current[record[0]]
		if !found || int64(c.Length) != record[2] || record[3] < 0 || record[4] < 0 {
			return nil, fmt.Errorf("column %d of the saved state is not among the job's columns", len(columns))
		}
		isSparse := c.Kind == learner.CategoryKind || c.Kind == learner.TextKind
		if isSparse && record[3] > int64(c.Cardinality) {
			return nil, fmt.Errorf("column %d has %d categories in the saved state, but %d in the job", len(columns), record[3], c.Cardinality)
		}
		c.Cardinality = int(record[3])
		c.Offset = int(record[4])
		if c.Kind == learner.NumberKind || c.Kind == learner.TimeKind {
			width += c.Width()
			lastOffset = max(lastOffset, c.Offset+c.Width())
		}
		columns = append(columns, c)
	}
	if len(columns) == 0 || lastOffset != width {
		return nil, fmt.Errorf("the saved state's %d columns have inconsistent offsets", len(columns))
	}
	return columns, nil
}
