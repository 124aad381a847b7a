package arrowfit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// scheduler calls the shard steps as processes, in a folder of its own.
type scheduler struct {
	*testing.T
	dir string
}

type stepReport struct {
	Rows     int64   `json:"rows"`
	Trained  int64   `json:"trained_rows"`
	Total    int64   `json:"total_rows"`
	Accuracy float64 `json:"accuracy"`
	R2       float64 `json:"r2"`
}

func newScheduler(t *testing.T) scheduler {
	t.Parallel()
	return scheduler{t, t.TempDir()}
}

// try runs a command line with rows, if there are any columns, on its standard input.
func (s scheduler) try(rows testkit.Table, line string) (stdout []byte, stderr string, err error) {
	s.Helper()
	command := exec.CommandContext(s.Context(), filepath.Join(testkit.Bin(s), "arrowfit"), strings.Fields(line)...)
	var messages bytes.Buffer
	if command.Dir, command.Stderr = s.dir, &messages; rows.Fields != nil {
		command.Stdin = bytes.NewReader(s.read(rows.Write(s, "rows.arrow")))
	}
	stdout, err = command.Output()
	return stdout, messages.String(), err
}

func (s scheduler) output(rows testkit.Table, line string) []byte {
	s.Helper()
	stdout, stderr, err := s.try(rows, line)
	if err != nil {
		s.Fatalf("%s: %v\n%s", line, err, stderr)
	}
	return stdout
}

func (s scheduler) run(rows testkit.Table, line string) (report stepReport) {
	s.Helper()
	if err := json.Unmarshal(s.output(rows, line), &report); err != nil {
		s.Fatal(err)
	}
	return report
}

func (s scheduler) refuses(rows testkit.Table, line, reason string) {
	s.Helper()
	if _, stderr, err := s.try(rows, line); err == nil || !strings.Contains(stderr, reason) {
		s.Errorf("%s: got %v and %q, want a failure that says %q", line, err, stderr, reason)
	}
}

func (s scheduler) read(name string) []byte {
	s.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.dir, name)
	}
	data, err := os.ReadFile(name)
	if err != nil {
		s.Fatal(err)
	}
	return data
}

func (s scheduler) model(name string) *model.Model {
	s.Helper()
	m, err := model.Decode(s.read(name))
	if err != nil {
		s.Fatal(err)
	}
	return m
}

// survey writes the file "surveys".
func (s scheduler) survey(flags string, parts ...testkit.Table) {
	s.Helper()
	var all []byte
	for _, part := range parts {
		all = append(all, s.output(part, "shard survey - "+flags)...)
	}
	if err := os.WriteFile(filepath.Join(s.dir, "surveys"), all, 0o600); err != nil {
		s.Fatal(err)
	}
}

var noShardRows testkit.Table

func TestShardsLearnAsWellAsOneMachine(t *testing.T) {
	hills := func(seed uint64, n int) testkit.Table {
		return testkit.Generate(seed, n, "x,y,label", func(_ int, r *rand.Rand) testkit.Row {
			x, y := r.NormFloat64(), r.NormFloat64()
			return testkit.Row{"x": x, "y": y, "label": 100 + math.Abs(x) + math.Sin(y)}
		})
	}
	for name, generate := range map[string]func(uint64, int) testkit.Table{"classify": testkit.Rings, "regress": hills} {
		t.Run(name, func(t *testing.T) {
			const total, first, each, flags = 20_000, 2000, 4500, " --epochs 4"
			s, data, test := newScheduler(t), generate(1, total), generate(2, 4000)
			s.survey("-t label", data.Slice(0, 7), data.Slice(7, 7), data.Slice(7, total))
			if got := s.run(data.Slice(0, first), "shard start surveys - -t label -o m0"+flags); got != (stepReport{Rows: first, Trained: first, Total: total}) {
				t.Fatalf("start printed %+v", got)
			}
			for round := range 2 {
				for worker := range 2 {
					from := first + (2*round+worker)*each
					line := fmt.Sprintf("shard train m%d - -o p%d --round %d --rounds 2 --worker %d --workers 2 --total-rows %d", round, worker, round+1, worker+1, total)
					if got := s.run(data.Slice(from, from+each), line+flags); got.Rows != each {
						t.Fatalf("train printed %+v", got)
					}
				}
				s.run(noShardRows, fmt.Sprintf("shard merge m%d p0 p1 -o m%d", round, round+1))
			}
			s.run(data, "train - -t label -o single --json"+flags)
			got, want := s.run(test, "evaluate m2 - --json"), s.run(test, "evaluate single - --json")
			if score := got.Accuracy + got.R2; score < max(0.95, want.Accuracy+want.R2-0.01) || s.model("m2").Training.TotalRows != total {
				t.Errorf("shards scored %+v on %d rows, and one machine %+v", got, s.model("m2").Training.TotalRows, want)
			}
		})
	}
}

// runPasses trains the model "m" on one table for each worker, and returns the rows that the last merge reported.
func (s scheduler) runPasses(passCount int, totalRows int64, flags string, workers ...testkit.Table) (report stepReport) {
	s.Helper()
	for pass := range passCount {
		merge := "shard merge m"
		for worker, rows := range workers {
			s.run(rows, fmt.Sprintf("shard train m - -o p%d --worker %[1]d --workers %d --round 1 --rounds 1 --pass %d --passes %d --total-rows %d %s",
				worker+1, len(workers), pass+1, passCount, totalRows, flags))
			merge += fmt.Sprint(" p", worker+1)
		}
		report = s.run(noShardRows, merge+" -o next")
		if err := os.Rename(filepath.Join(s.dir, "next"), filepath.Join(s.dir, "m")); err != nil {
			s.Fatal(err)
		}
	}
	return report
}

func TestShards_LearnWhatTheFirstShareLacks(t *testing.T) {
	const firstCount, totalCount = 1000, 7000
	// Each case gives the column's value in the first share, and in the other rows, where it determines the label.
	for name, getValues := range map[string]func(isPositive bool, r *rand.Rand) (first, later any){
		"category": func(isPositive bool, r *rand.Rand) (any, any) {
			return fmt.Sprint("old", r.IntN(5)), fmt.Sprint(isPositive, r.IntN(200))
		},
		"constant string": func(isPositive bool, _ *rand.Rand) (any, any) { return "only", fmt.Sprint("is ", isPositive) },
		"constant number": func(isPositive bool, _ *rand.Rand) (any, any) {
			return 7.0, map[bool]float64{true: 9, false: 5}[isPositive]
		},
		"untyped": func(isPositive bool, _ *rand.Rand) (any, any) {
			return nil, map[bool]float64{true: 9, false: 5}[isPositive]
		},
		"tokens": func(isPositive bool, r *rand.Rand) (any, any) {
			words := fmt.Sprintf("a%d b%d c%d ", r.IntN(50), r.IntN(50), r.IntN(50))
			return words, words + map[bool]string{true: "great", false: "awful"}[isPositive]
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScheduler(t)
			data := testkit.Generate(1, totalCount+1000, "x,c,label", func(i int, r *rand.Rand) testkit.Row {
				isPositive := r.IntN(2) == 0
				value, later := getValues(isPositive, r)
				if i >= firstCount {
					value = later
				}
				return testkit.Row{"x": r.NormFloat64(), "c": value, "label": isPositive}
			})
			first := data.Slice(0, firstCount)
			if name == "untyped" {
				first = first.As("c", arrow.Null)
			}
			workers := []testkit.Table{data.Slice(firstCount, 4000), data.Slice(4000, totalCount)}
			s.survey("-t label", first, workers[0], workers[1])
			s.run(first, "shard start surveys - -t label -o m --preset fast --set architecture=deep --epochs 4")
			if report := s.runPasses(2, totalCount, "--epochs 4", workers...); report.Trained != totalCount {
				t.Errorf("the last merge printed %+v", report)
			}
			if accuracy := s.run(data.Slice(totalCount, totalCount+1000), "evaluate m - --json").Accuracy; accuracy < 0.97 {
				t.Errorf("accuracy = %.3f, expected at least 0.97", accuracy)
			}
		})
	}
}

func TestShards_TargetRangeComesFromAllRows(t *testing.T) {
	s := newScheduler(t)
	data := generateTargets(1, 3000, getLinearLabel)
	data.Rows[5]["label"] = 1e9
	data.Rows[2000]["label"] = -1e9
	data.Rows[2001]["label"] = -1.0
	first := data.Slice(0, 500)
	rest := data.Slice(500, 3000)
	s.survey("-t label", first, rest)
	s.run(first, "shard start surveys - -t label -o m --preset fast --epochs 6")
	s.refuses(rest, "shard train m - -o p --worker 1 --workers 1 --round 1 --rounds 1 --pass 2 --passes 2 --total-rows 3000", "first pass is not finished")
	s.runPasses(2, 3000, "--epochs 6", rest)
	if target := s.model("m").Recipe.Target; target.OutlierCount != 2 || target.Low != -1 || target.NonNegative {
		t.Errorf("target = %+v", target)
	}
	if r2 := s.run(generateTargets(2, 500, getLinearLabel), "evaluate m - --json").R2; r2 < 0.95 {
		t.Errorf("R2 = %.3f, expected at least 0.95", r2)
	}
}

func TestShardSurvey_SizeIsBounded(t *testing.T) {
	data := testkit.Generate(1, 300_000, "id,label", func(i int, _ *rand.Rand) testkit.Row {
		return testkit.Row{"id": fmt.Sprintf("user%d@example.com", i), "label": i%2 == 0}
	})
	survey := newScheduler(t).output(data, "shard survey - -t label")
	if len(survey) > 2<<20 || bytes.Contains(survey, []byte("example.com")) {
		t.Errorf("the survey has %d bytes, expected at most 2 MiB and no value in plain text", len(survey))
	}
}

func TestShardStartOnAllRowsIsTrain(t *testing.T) {
	s, data := newScheduler(t), testkit.Rings(1, 300)
	data.Rows[5]["label"] = nil
	s.survey("-t label", data.Slice(0, 100), data.Slice(100, 300))
	if got := s.run(data, "shard start surveys - -t label --seed 3 -o shards"); got != (stepReport{Rows: 300, Trained: 299, Total: 299}) {
		t.Errorf("start printed %+v", got)
	}
	if s.run(data, "train - -t label --seed 3 -o single --json"); !bytes.Equal(s.read("shards"), s.read("single")) {
		t.Error("the models differ")
	}
}

func TestShardTargetComesFromAllRows(t *testing.T) {
	labelled := func(labels ...any) testkit.Table {
		return testkit.Generate(1, 20, "x,label", func(i int, r *rand.Rand) testkit.Row {
			return testkit.Row{"x": r.Float64(), "label": labels[i%len(labels)]}
		})
	}
	for name, c := range map[string]struct {
		first, other testkit.Table
		classes      []string
	}{
		"texts":    {labelled("b"), labelled("c", "a"), []string{"a", "b", "c"}},
		"numbers":  {labelled(9), labelled(10, -1), []string{"-1", "9", "10"}},
		"booleans": {labelled(true), labelled(false), []string{"false", "true"}},
		"amounts":  {labelled(1.0, 2.0), labelled(2.5), nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScheduler(t)
			s.survey("-t label", c.first, c.other)
			s.run(c.first, "shard start surveys - -t label --epochs 1 -o m")
			if got := s.model("m").Recipe.Target; !slices.Equal(got.Classes, c.classes) || (got.Task == learner.Regress) != (c.classes == nil) {
				t.Errorf("the target is %+v", got)
			}
		})
	}
	s := newScheduler(t)
	s.survey("-t label", labelled("a", "b"))
	s.refuses(labelled("a", "c"), "shard start surveys - -t label -o m", `no survey has the class "c"`)
	s.survey("-t label", labelled("a"), labelled(1))
	s.refuses(labelled("a"), "shard start surveys - -t label -o m", "store it as one type")
	s.survey("-t label", labelled("a", "b").Slice(0, 10))
	s.refuses(labelled("a", "b"), "shard start surveys - -t label -o m", "survey every part")
}

func TestShardMerge(t *testing.T) {
	s, data := newScheduler(t), testkit.Rings(1, 500)
	s.survey("-t label", data)
	s.run(data.Slice(0, 100), "shard start surveys - -t label --epochs 1 -o base")
	s.run(data.Slice(0, 100), "shard start surveys - -t label --epochs 1 --seed 1 -o other")
	const turn = "shard train base - --epochs 1 --total-rows 500 --workers 3 --round 1 "
	s.run(data.Slice(100, 400), turn+"--rounds 1 --worker 1 -o large")
	s.run(data.Slice(400, 500), turn+"--rounds 1 --worker 2 -o small")
	s.run(data.Slice(0, 0), turn+"--rounds 1 --worker 3 -o empty")
	s.run(data.Slice(400, 500), turn+"--rounds 2 --worker 2 -o stray")
	if got := s.run(noShardRows, "shard merge base small empty large -o a"); got != (stepReport{Rows: 400, Trained: 500, Total: 500}) {
		t.Errorf("merge printed %+v", got)
	}
	if s.run(noShardRows, "shard merge base large small -o b"); !bytes.Equal(s.read("a"), s.read("b")) {
		t.Error("the order of the parts, or an empty one, changed the model")
	}
	var states []learner.State
	for _, name := range []string{"large", "small"} {
		part, err := arrowfit.LoadPart(t.Context(), filepath.Join(s.dir, name))
		if err != nil {
			t.Fatal(err)
		}
		states = append(states, part.Model.State)
	}
	differing := 0
	for i, array := range s.model("a").State.Arrays {
		for j := 0; j < len(array.Float32) && array.Role == learner.Weights; j++ {
			large, small := float64(states[0].Arrays[i].Float32[j]), float64(states[1].Arrays[i].Float32[j])
			if want := (3*large + small) / 4; math.Abs(float64(array.Float32[j])-want) > 1e-6*(1+math.Abs(want)) {
				t.Fatalf("%s[%d] is %g, want %g", array.Name, j, array.Float32[j], want)
			} else if math.Abs(large-small) > 1e-4 {
				differing++
			}
		}
	}
	if differing == 0 {
		t.Error("the workers' weights are alike, so their mean proves nothing")
	}
	for line, reason := range map[string]string{
		"other large small": "trained from another model",
		"base large large":  "two parts come from worker 1",
		"base large stray":  "different values of --round",
		"base large":        "trained on 400 rows, but the data has 500",
		"base base":         "is not a part",
	} {
		s.refuses(noShardRows, "shard merge -o c "+line, reason)
	}
	s.refuses(data, turn+"--rounds 1 --worker 4 -o c", "--worker 4")
}

func TestShardsRefuseALearnerThatCannotBeAveraged(t *testing.T) {
	s, data := newScheduler(t), testkit.Rings(1, 50)
	s.run(noShardRows, "shard check")
	s.refuses(noShardRows, "shard check --learner perceptron", "can be averaged")
	s.refuses(noShardRows, "shard check --set form=neuron", "can be averaged")
	s.survey("-t label", data)
	s.refuses(data, "shard start surveys - -t label --learner perceptron -o m", "can be averaged")
}
