package arrowfit_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/testkit"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/snp"
)

func registerSNP(t testing.TB) {
	if err := arrowfit.RegisterLearner("snp", snp.New); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { host.Unregister("snp") })
}

func openPredictor(t testing.TB, m *arrowfit.Model, options arrowfit.PredictOptions) *arrowfit.Predictor {
	t.Helper()
	options.PluginDirs = config(t).PluginDirs
	predictor, err := arrowfit.NewPredictor(t.Context(), m, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { predictor.Close() })
	return predictor
}

func trainFast(o *arrowfit.TrainOptions) {
	o.Preset = learner.FastPreset
	o.Epochs = 2
	o.Threads = 1
}

const firstAccount = 1<<53 + 1 // which float64 cannot hold

// generateOrders returns a column of each kind that Go values can give.
func generateOrders(rowCount int) table {
	data := testkit.Generate(1, rowCount, "amount,city,member,created,account,address.zip,history,note,label", func(i int, random *rand.Rand) row {
		amount := random.NormFloat64()
		order := row{
			"amount": amount, "city": []string{"Oslo", " Lima", "NA"}[random.IntN(3)], "member": random.IntN(2) == 0,
			"created": time.Unix(1_700_000_000+random.Int64N(1e7), 0).UTC().Format(time.RFC3339), "account": strconv.Itoa(firstAccount + random.IntN(4)),
			"address.zip": random.IntN(100), "history": []float64{random.Float64(), random.Float64()},
			"note":  fmt.Sprintf("order %d of item%d was sent with care%d", i, random.IntN(30), random.IntN(5)),
			"label": strconv.FormatBool(amount+random.NormFloat64() > 0),
		}
		if i%7 == 3 {
			order["amount"] = nil
			order["city"] = nil
		}
		return order
	})
	data = data.As("account", arrow.PrimitiveTypes.Int64)
	return data.As("created", arrow.FixedWidthTypes.Timestamp_s).As("history", arrow.ListOf(arrow.PrimitiveTypes.Float64))
}

type orderBase struct{ Member bool }

type order struct {
	orderBase
	Total   *float64       `arrowfit:"amount" json:"total"`
	City    sql.NullString `json:"city,omitempty"`
	Created time.Time
	Account int64
	Address struct{ Zip uint8 }
	History [2]float64
	Note    []byte
	Next    *order
	Label   chan int `json:"-"`
}

func newOrder(t *testing.T, values row) *order {
	created, timeErr := time.Parse(time.RFC3339, values["created"].(string))
	account, accountErr := strconv.ParseInt(values["account"].(string), 10, 64)
	err := errors.Join(timeErr, accountErr)
	if err != nil {
		t.Fatal(err)
	}
	o := &order{
		Member: values["member"].(bool), Created: created.In(time.FixedZone("", 3600)), Account: account,
		History: [2]float64(values["history"].([]float64)), Note: []byte(values["note"].(string)),
	}
	o.Next = o
	o.Address.Zip = uint8(values["address.zip"].(int))
	o.City.String, o.City.Valid = values["city"].(string)
	if amount, ok := values["amount"].(float64); ok {
		o.Total = &amount
	}
	return o
}

func formatFloat32(value float32) string { return strconv.FormatFloat(float64(value), 'g', -1, 32) }

func TestPredictor_GoValuesEqualRecords(t *testing.T) {
	data := generateOrders(300)
	m := train(t, records(data), trainFast, func(o *arrowfit.TrainOptions) { o.Categorical = []string{"account"} })
	if len(m.Recipe.Columns) != 8 {
		t.Fatalf("the model ignores %v, expected it to use every column", m.Recipe.Ignored)
	}
	expected := predict(t, m, records(data))
	var orders []*order
	for _, values := range data.Rows {
		orders = append(orders, newOrder(t, values))
	}
	for _, mode := range []string{"plugin", "in process"} {
		t.Run(mode, func(t *testing.T) {
			if mode == "in process" {
				registerSNP(t)
			}
			predictor := openPredictor(t, m, arrowfit.PredictOptions{Threads: 3, Probabilities: true, Keep: []string{"label"}})
			check := func(source string, index int, actual arrowfit.Prediction) {
				if actual.Class != expected["prediction"][index] || formatFloat32(actual.Probabilities["true"]) != expected["probability_true"][index] {
					t.Errorf("%s %d: prediction = %+v, expected probability %s", source, index, actual, expected["probability_true"][index])
				}
			}
			fromMaps, mapErr := predictor.PredictRows(t.Context(), data.Rows)
			fromStructs, structErr := predictor.PredictRows(t.Context(), orders)
			if err := errors.Join(mapErr, structErr); err != nil {
				t.Fatal(err)
			}
			var callers sync.WaitGroup
			for i := range orders {
				check("maps", i, fromMaps[i])
				check("structs", i, fromStructs[i])
				callers.Go(func() {
					actual, err := predictor.PredictRow(t.Context(), []any{orders[i], *orders[i], map[string]any(data.Rows[i])}[i%3])
					if err != nil {
						t.Error(err)
					}
					check("concurrent row", i, actual)
				})
			}
			callers.Wait()
		})
	}
}

func TestPredictor_RegressionResultHasIntervalAndReasons(t *testing.T) {
	data := testkit.Generate(1, 600, "x,y,label", func(_ int, random *rand.Rand) row {
		x := random.NormFloat64()
		return row{"x": x, "y": random.Float64(), "label": 5*x + random.NormFloat64()}
	})
	m := train(t, records(data), trainFast)
	options := arrowfit.PredictOptions{Config: config(t), Interval: 0.8, Explain: 2}
	rows, err := arrowfit.Predict(t.Context(), m, records(data.Slice(0, 1)), options)
	if err != nil {
		t.Fatal(err)
	}
	expected := testkit.Columns(t, rows)
	result, err := openPredictor(t, m, options).PredictRow(t.Context(), data.Rows[0])
	if err != nil {
		t.Fatal(err)
	}
	actual := map[string][]string{
		"prediction": {fmt.Sprint(result.Value)}, "prediction_lower": {fmt.Sprint(result.Lower)}, "prediction_upper": {fmt.Sprint(result.Upper)},
	}
	for i, reason := range result.Reasons {
		actual[fmt.Sprint("reason_", i+1)] = []string{reason.Column}
		actual[fmt.Sprint("contribution_", i+1)] = []string{fmt.Sprint(reason.Contribution)}
	}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("result = %v, expected %v", actual, expected)
	}
}

func TestPredictor_ConvertsOrRefusesGoValues(t *testing.T) {
	registerSNP(t)
	predictor := openPredictor(t, train(t, records(testkit.Rings(1, 200)), trainFast), arrowfit.PredictOptions{Probabilities: true})
	predictWith := func(x any) (arrowfit.Prediction, error) {
		return predictor.PredictRow(t.Context(), row{"x": x, "y": 1, "noise": 0.5, "city": "Oslo"})
	}
	type meters float32
	for reference, spellings := range map[any][]any{
		2.0: {2, uint64(2), meters(2), new(2), "2", " 2.0 ", json.Number("2e0"), 2 * time.Second, sql.Null[int16]{V: 2, Valid: true}},
		nil: {math.NaN(), (*int)(nil), "", "N/A", sql.NullFloat64{}},
	} {
		expected, _ := predictWith(reference)
		for _, x := range spellings {
			if actual, err := predictWith(x); err != nil || !reflect.DeepEqual(actual, expected) {
				t.Errorf("x = %#v: prediction = %v, error = %v, expected %v", x, actual, err, expected)
			}
		}
	}
	for message, x := range map[string]any{`"tall" is not a number`: "tall", "found a list": []int{1}, "of type complex128": 1i, "is not a number": time.Now()} {
		_, err := predictWith(x)
		wantError(t, err, `"x"`, "row 1", message)
	}
	for message, input := range map[string]any{
		`no row has the column "noise", "city"`: row{"x": 1, "y": 2, "nosie": 3},
		"row 1 is nil":                          nil,
		"row 1 is of type []arrowfit_test":      []order{},
		"two values":                            row{"x": 1, "y": 2, "noise": 3, "CITY": "Oslo", "City": "Lima"},
	} {
		_, err := predictor.PredictRow(t.Context(), input)
		wantError(t, err, message)
	}
}

// hookedLearner calls beforePredict, which may block or panic.
type hookedLearner struct {
	learner.Learner
	beforePredict func(learner.Batch)
}

func (l hookedLearner) Predict(ctx context.Context, batch learner.Batch, scores []float32) error {
	l.beforePredict(batch)
	return l.Learner.Predict(ctx, batch, scores)
}

// openHookedPredictor returns a predictor of Rings, and its count of learners created.
func openHookedPredictor(t *testing.T, threadCount int, beforePredict func(learner.Batch)) (*arrowfit.Predictor, *atomic.Int64) {
	registerSNP(t)
	m := train(t, records(testkit.Rings(1, 200)), trainFast)
	var startCount atomic.Int64
	err := arrowfit.RegisterLearner("snp", func() learner.Learner {
		startCount.Add(1)
		return hookedLearner{snp.New(), beforePredict}
	})
	if err != nil {
		t.Fatal(err)
	}
	return openPredictor(t, m, arrowfit.PredictOptions{Threads: threadCount, Probabilities: true}), &startCount
}

func newPoint(x float64) row { return row{"x": x, "y": 0, "noise": 0.5, "city": "Oslo"} }

// hasMarkedRow finds the rows of newPoint(100).
func hasMarkedRow(batch learner.Batch) bool {
	for i := range batch.Rows {
		if batch.Row(i)[0] > 2 {
			return true
		}
	}
	return false
}

func TestPredictor_InProcessCallsOverlap(t *testing.T) {
	var arrivals sync.WaitGroup
	arrivals.Add(2)
	predictor, _ := openHookedPredictor(t, 2, func(batch learner.Batch) {
		if hasMarkedRow(batch) {
			arrivals.Done()
			arrivals.Wait() // which never returns if the calls are serialised
		}
	})
	var callers sync.WaitGroup
	for range 2 {
		callers.Go(func() {
			if _, err := predictor.PredictRow(t.Context(), newPoint(100)); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
}

func TestPredictor_RowThatKillsTheLearnerFailsAlone(t *testing.T) {
	var maxRowCount atomic.Int64
	predictor, _ := openHookedPredictor(t, 1, func(batch learner.Batch) {
		maxRowCount.Store(max(maxRowCount.Load(), int64(batch.Rows)))
		time.Sleep(5 * time.Millisecond) // so that calls queue
		if hasMarkedRow(batch) {
			panic("marked row")
		}
	})
	expected, _ := predictor.PredictRow(t.Context(), newPoint(0))
	var callers sync.WaitGroup
	for i := range 20 {
		callers.Go(func() {
			if i == 10 {
				_, err := predictor.PredictRow(t.Context(), newPoint(100))
				if _, ok := errors.AsType[*arrowfit.LearnerError](err); !ok || !errors.Is(err, host.ErrDied) {
					t.Errorf("error = %v, expected a LearnerError that matches ErrDied", err)
				}
			} else if actual, err := predictor.PredictRow(t.Context(), newPoint(0)); err != nil || !reflect.DeepEqual(actual, expected) {
				t.Errorf("prediction = %v, error = %v, expected %v", actual, err, expected)
			}
		})
	}
	callers.Wait()
	if predictor.Restarts() != 2 || maxRowCount.Load() < 2 {
		t.Errorf("%d restarts and batches of up to %d rows, expected 2 restarts and merged calls", predictor.Restarts(), maxRowCount.Load())
	}
}

func TestPredictor_BrokenLearnerIsRestartedWithBackoff(t *testing.T) {
	var isBroken atomic.Bool
	predictor, startCount := openHookedPredictor(t, 1, func(learner.Batch) {
		if isBroken.Load() {
			panic("broken")
		}
	})
	isBroken.Store(true)
	startTime := time.Now()
	for range 1000 {
		_, err := predictor.PredictRow(t.Context(), newPoint(0))
		wantError(t, err, "broken")
	}
	// The intervals are 20, 40, ... 640 ms, and then a second.
	if limit := 8 + int64(time.Since(startTime).Seconds()); startCount.Load() > limit {
		t.Errorf("%d starts for 1000 calls, expected at most %d", startCount.Load(), limit)
	}
	isBroken.Store(false)
	for predictor.Ping(t.Context()) != nil {
		time.Sleep(10 * time.Millisecond)
	}
	if _, err := predictor.PredictRow(t.Context(), newPoint(0)); err != nil {
		t.Error(err)
	}
}

func TestPredictor_QueuedCallHonoursItsContext(t *testing.T) {
	entered := make(chan struct{})
	resume := make(chan struct{})
	predictor, _ := openHookedPredictor(t, 1, func(batch learner.Batch) {
		if hasMarkedRow(batch) {
			close(entered)
			<-resume
		}
	})
	firstErr := make(chan error)
	go func() {
		_, err := predictor.PredictRow(t.Context(), newPoint(100))
		firstErr <- err
	}()
	<-entered
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := predictor.PredictRow(ctx, newPoint(0)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v, expected the deadline", err)
	}
	close(resume)
	if err := <-firstErr; err != nil {
		t.Error(err)
	}
}
