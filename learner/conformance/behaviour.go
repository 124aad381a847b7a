package conformance

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/learner"
)

// smallRowCount is the size of the tables of most checks. It leaves a short last batch.
const smallRowCount = 301

func newSmallNumericTable(task learner.Task) table { return newNumericTable(task, 3, smallRowCount, 6) }

// newSmallTables returns a table for each task. A learner of typed inputs gets mixed
// ones, and one of numbers alone, for which it may use another algorithm.
func (k *kit) newSmallTables() []table {
	var tables []table
	for _, task := range k.tasks {
		if k.isTyped {
			tables = append(tables, newMixedTable(task, smallRowCount, false).table)
		} else {
			tables = append(tables, newSmallNumericTable(task))
		}
	}
	if k.isTyped {
		tables = append(tables, newSmallNumericTable(k.tasks[0]))
	}
	return tables
}

func (k *kit) forEachTable(check func(table) error) error {
	for _, t := range k.newSmallTables() {
		if err := check(t); err != nil {
			return fmt.Errorf("%s on %s: %w", t.task, t.name, err)
		}
	}
	return nil
}

func (k *kit) checkDeclaredOptions() (string, error) {
	info := k.first.Describe()
	options, err := info.Resolve(k.options)
	if err != nil {
		return "", err
	}
	k.tasks = slices.DeleteFunc(slices.Clone(info.Tasks), func(task learner.Task) bool { return info.CheckTask(task, options) != nil })
	if len(k.tasks) == 0 {
		return "", errors.New("the learner supports no task with these options")
	}
	for _, task := range k.tasks {
		for _, t := range []table{newSmallNumericTable(task), newMixedTable(task, smallRowCount, false).table} {
			plan, err := k.first.Start(k.ctx, k.newShortJob(t))
			if err != nil {
				return "", fmt.Errorf("%s on %s: %w", task, t.name, err)
			}
			k.isTyped = k.isTyped || plan.Typed
		}
	}
	k.hasStarted = true
	if info.Version == "" || info.Summary == "" {
		return "", errors.New("the description needs a version and a summary")
	}
	for _, option := range info.Options {
		if option.Help == "" {
			return "", fmt.Errorf("option %s has no help", option.Name)
		}
	}
	return "", nil
}

func (k *kit) checkSmallBatches() (string, error) {
	return "", k.forEachTable(func(t table) error {
		job := k.newShortJob(t)
		job.Rows = 1
		_, err := k.train(k.first, job, t, func(run *trainingRun) error {
			if run.position.interrupted {
				return nil
			}
			if err := run.sendRows(nil); err != nil {
				return fmt.Errorf("training on no rows: %w", err)
			}
			for rowCount := range 2 {
				if _, err := run.predict(run.data.Slice(0, rowCount)); err != nil {
					return fmt.Errorf("predicting %d rows: %w", rowCount, err)
				}
			}
			return nil
		})
		return err
	})
}

func (k *kit) checkLearning() (string, error) {
	const minAccuracy, minR2 = 0.9, 0.8
	var tables []table
	for _, task := range k.tasks {
		tables = append(tables, newNumericTable(task, 2, trainRowCount+testRowCount, 6))
		if task == learner.Classify {
			tables = append(tables, newNumericTable(task, 3, trainRowCount+testRowCount, 6))
		}
	}
	var details []string
	for _, t := range tables {
		job := k.newDefaultJob(t)
		trained, err := k.trainToCompletion(k.first, job, t)
		if err != nil {
			return "", err
		}
		metricName := fmt.Sprintf("accuracy on %d classes", len(t.labels))
		minMetric := minAccuracy
		if t.task == learner.Regress {
			metricName = "R² on a linear target"
			minMetric = minR2
		}
		metric := computeMetric(trained.run.data.Slice(trainRowCount, t.rowCount), trained.scores[trainRowCount*job.Outputs():])
		if metric < minMetric {
			return "", fmt.Errorf("%s is %.2f, expected at least %.2f", metricName, metric, minMetric)
		}
		details = append(details, fmt.Sprintf("%s %.2f", metricName, metric))
	}
	return strings.Join(details, ", "), nil
}

// computeMetric returns the accuracy of scores, or R² for targets of variance 1.
func computeMetric(batch learner.Batch, scores []float32) float64 {
	outputCount := len(scores) / batch.Rows
	loss := 0.0
	for row := range batch.Rows {
		rowScores := scores[row*outputCount:][:outputCount]
		if len(batch.Targets) > 0 {
			residual := float64(rowScores[0] - batch.Targets[row])
			loss += residual * residual
		} else if argmax(rowScores) != int(batch.Classes[row]) {
			loss++
		}
	}
	return 1 - loss/float64(batch.Rows)
}

// edgeCases each modify a small numeric table.
var edgeCases = []struct {
	name   string
	modify func(*table)
}{
	{"an outlier", func(t *table) { t.columns[0].numbers[0][7] = 1e9 }},
	{"rows of zeros", func(t *table) {
		for _, source := range t.columns {
			clear(source.numbers[0])
		}
	}},
	{"a constant target", func(t *table) {
		clear(t.classes)
		clear(t.targets)
	}},
	{"uneven weights", func(t *table) {
		t.weights = slices.Repeat([]float32{0.9}, t.rowCount)
		t.weights[0] += 0.1 * float32(t.rowCount)
	}},
	{"complex inputs", func(t *table) {
		columns := slices.Clone(t.columns[:2])
		for parts := range slices.Chunk(t.columns[2:], 2) {
			columns = append(columns, newNumberColumn(parts[0].Name, learner.ComplexKind, parts[0].numbers[0], parts[1].numbers[0]))
		}
		t.columns = columns
	}},
}

// checkFiniteOutput trains on each edge case. The contract checks that the replies are finite.
func (k *kit) checkFiniteOutput() (string, error) {
	for _, task := range k.tasks {
		for _, edgeCase := range edgeCases {
			t := newSmallNumericTable(task)
			edgeCase.modify(&t)
			if _, err := k.train(k.first, k.newShortJob(t), t, nil); err != nil {
				return "", fmt.Errorf("%s with %s: %w", task, edgeCase.name, err)
			}
		}
	}
	return "", nil
}

func (k *kit) checkBatchSizeIndependence() (string, error) {
	const relativeTolerance = 1e-5
	var maxDifference float64
	err := k.forEachTable(func(t table) error {
		trained, err := k.train(k.first, k.newShortJob(t), t, nil)
		if err != nil {
			return err
		}
		tolerance := relativeTolerance * float64(max(-slices.Min(trained.scores), slices.Max(trained.scores)))
		for _, rows := range [][2]int{{0, 1}, {150, 151}, {1, 3}, {5, 12}, {20, 84}, {100, t.rowCount}} {
			scores, err := trained.run.predict(trained.run.data.Slice(rows[0], rows[1]))
			if err != nil {
				return err
			}
			for i, score := range scores {
				expected := trained.scores[rows[0]*trained.run.job.Outputs()+i]
				difference := math.Abs(float64(score - expected))
				maxDifference = max(maxDifference, difference)
				if difference > tolerance {
					return fmt.Errorf("a score is %v in a batch of %d rows, and %v in one of %d", score, rows[1]-rows[0], expected, t.rowCount)
				}
			}
		}
		return nil
	})
	if maxDifference > 0 {
		return fmt.Sprintf("scores differ by rounding, up to %.1g", maxDifference), err
	}
	return "", err
}

// largeMessageSize is more bytes than gRPC accepts by default.
const largeMessageSize = 4<<20 + 1

func (k *kit) checkLargeBatch() (string, error) {
	const width = 128
	t := newNumericTable(k.tasks[0], 3, largeMessageSize/(4*width)+1, width)
	job := k.newShortJob(t)
	job.Epochs = 1
	run, err := k.startRun(k.first, job, t)
	if err != nil {
		return "", err
	}
	run.batchRowCount = t.rowCount
	_, err = run.finish(nil)
	return "", err
}

// checkLargeState widens the rows until the state is large, and then restores it.
func (k *kit) checkLargeState() (string, error) {
	const rowCount, maxWidth = 6, 1 << 20
	for width := 1 << 8; width <= maxWidth; width *= 4 {
		t := newNumericTable(k.tasks[0], 3, rowCount, width)
		job := k.newShortJob(t)
		job.Epochs = 1
		run, err := k.startRun(k.first, job, t)
		if err != nil {
			return "", skipError{fmt.Errorf("its state is smaller, and it refuses %d inputs: %w", width, err)}
		}
		trained, err := run.finish(nil)
		if err != nil {
			return "", fmt.Errorf("with %d inputs: %w", width, err)
		}
		size := 0
		for _, array := range trained.state.Arrays {
			size += 4*len(array.Float32) + 8*len(array.Float64) + 8*len(array.Int64)
		}
		if size >= largeMessageSize {
			job.Mode = learner.Resume
			job.State = trained.state
			return fmt.Sprintf("%.1f MiB with %d inputs", float64(size)/(1<<20), width), k.checkRestoredScores(job, trained)
		}
	}
	return "", skipError{fmt.Errorf("its state is smaller even with %d inputs", maxWidth)}
}
