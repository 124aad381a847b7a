//go:build unix

package python_test

import (
	"errors"
	"os"
	"testing"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/learner"
)

func TestTypedColumnsAreExposed(t *testing.T) {
	directory, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	config := host.Config{Dirs: []string{"testdata"}, Env: append(environment(t), "PYTHONPATH="+directory)}
	plugin, err := host.Launch(t.Context(), "echo", config)
	if err != nil {
		t.Fatal(err)
	}
	defer plugin.Close()

	columns := []learner.Column{
		{Name: "color", Kind: learner.CategoryKind, Cardinality: 5},
		{Name: "title", Kind: learner.TextKind, Cardinality: 10},
		{Name: "body", Kind: learner.TextKind, Cardinality: 10, Offset: 1},
		{Name: "age", Kind: learner.NumberKind},
	}
	batch := learner.Batch{
		Rows:         3,
		Width:        1,
		Features:     []float32{9, 0, 1.5},
		Ranks:        []float32{1, learner.MissingRank, 0.25},
		Categories:   []int32{2, learner.MissingCategory, 4},
		TokenOffsets: []int32{0, 1, 1, 3, 3, 3, 4},
		Tokens:       []int32{5, 6, 7, 8},
		TokenWeights: []float32{1, 0.5, 0.75, 1},
		Classes:      []int32{0, 1, 0},
		Folds:        []int32{10, 20, 30},
	}
	categoriesOnly := learner.Batch{Rows: 1, Categories: []int32{3}, Classes: []int32{0}, Folds: []int32{7}}
	for _, testCase := range []struct {
		columns  []learner.Column
		batch    learner.Batch
		expected string
	}{
		{columns, batch.Slice(1, 3), `{"columns":["color","title","body","age"],"features":[[0.0],[1.5]],"ranks":[[-1.0],[0.25]],` +
			`"categories":[[1],[4]],"fold":[20,30],"texts":[[[[6,7],[0.5,0.75]],[[],[]]],[[[],[]],[[8],[1.0]]]]}`},
		{columns[:1], categoriesOnly, `{"columns":["color"],"features":[[]],"ranks":null,"categories":[[3]],"fold":[7],"texts":null}`},
	} {
		job := learner.Job{Task: learner.Classify, Classes: []string{"no", "yes"}, Columns: testCase.columns}
		if _, err := plugin.Start(t.Context(), job); err != nil {
			t.Fatal(err)
		}
		if loss, err := plugin.Train(t.Context(), testCase.batch); loss != 0.5 || !errors.Is(err, learner.ErrDone) {
			t.Fatalf("Train = %v, %v, expected 0.5 and ErrDone", loss, err)
		}
		outcome, err := plugin.EndPass(t.Context())
		if err != nil || outcome.Note != testCase.expected {
			t.Errorf("received %s with error %v, expected %s", outcome.Note, err, testCase.expected)
		}
	}
}
