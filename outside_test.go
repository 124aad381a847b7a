package arrowfit_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
)

// These tests use files from other writers, and are skipped where those are absent.

func entries(t *testing.T, folder string) (paths []string) {
	all, err := filepath.Glob(filepath.Join(testkit.Shared(t, folder), "*"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range all {
		if name := filepath.Base(path); name != "README.md" && name != "reshaped" {
			paths = append(paths, path)
		}
	}
	return paths
}

func TestEveryWritersFileGivesTheSamePredictions(t *testing.T) {
	iris := arrowfit.Files(testkit.Shared(t, "data/iris.parquet"))
	reference := train(t, iris, quick)
	want := predict(t, reference, iris)
	for _, path := range entries(t, "formats") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			m := train(t, arrowfit.Files(path), quick)
			if !reflect.DeepEqual(m.State, reference.State) || !reflect.DeepEqual(m.Recipe.Columns, reference.Recipe.Columns) {
				t.Error("another model")
			}
			if !reflect.DeepEqual(predict(t, reference, arrowfit.Files(path)), want) {
				t.Error("other predictions")
			}
		})
	}
}

func TestReshapedFilesTrainWell(t *testing.T) {
	for _, path := range entries(t, "formats/reshaped") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			m := train(t, arrowfit.Files(path))
			if e := evaluate(t, m, arrowfit.Files(path)); e.Rows != 150 || e.Accuracy < 0.95 || m.Recipe.Inputs().Width() != 4 {
				t.Errorf("%d rows, %d inputs, accuracy %.3f", e.Rows, m.Recipe.Inputs().Width(), e.Accuracy)
			}
		})
	}
}

func TestInspectCountsTheRowsOfTheParquetProjectsFiles(t *testing.T) {
	folder := testkit.Shared(t, "parquet-testing")
	expected, err := os.ReadFile(filepath.Join(folder, "expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(expected)), "\n")[1:] {
		fields := strings.Split(line, "\t")
		t.Run(fields[0], func(t *testing.T) {
			survey, err := arrowfit.Inspect(t.Context(), arrowfit.Files(filepath.Join(folder, fields[0])), arrowfit.InspectOptions{})
			if err != nil {
				t.Fatal(err)
			}
			if strconv.FormatInt(survey.Rows, 10) != fields[1] || strconv.Itoa(len(survey.Columns)) != fields[2] {
				t.Errorf("%d rows and %d columns", survey.Rows, len(survey.Columns))
			}
		})
	}
}
