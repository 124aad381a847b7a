// Package metrics scores a stream of predictions in bounded memory. Every metric
// honours row weights, and has a baseline: the value of the best constant prediction.
package metrics

import (
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/model"
	"github.com/arrowfit/arrowfit/pipeline"
)

// MaxConfusionClasses is the most classes for which a confusion matrix is kept.
const MaxConfusionClasses = 1000

// minProbability caps a row's log loss, and is the probability of a label that is not a class.
const minProbability = 1e-15

const confidenceBinCount = 10

// Classification is the quality of a classifier on some rows.
type Classification struct {
	Accuracy float64 `json:"accuracy"`
	// BalancedAccuracy is the mean recall of the classes that occur. Unseen labels count as one more.
	BalancedAccuracy float64 `json:"balanced_accuracy"`
	LogLoss          float64 `json:"log_loss"`
	// Positive is the class of interest. With more than two classes there may be none.
	Positive string `json:"positive,omitempty"`
	// F1 is that of Positive, or else the mean over the classes that occur or are predicted.
	F1 float64 `json:"f1"`
	// ROCAUC and PRAUC, the average precision, are set if Positive and another class both occur.
	ROCAUC   *float64     `json:"roc_auc,omitempty"`
	PRAUC    *float64     `json:"pr_auc,omitempty"`
	PerClass []ClassScore `json:"per_class"`
	// Confusion has a row for each true class and a column for each predicted one.
	Confusion [][]float64 `json:"confusion,omitempty"`
	// UnseenLabels counts the rows whose label training never saw. All are errors.
	UnseenLabels int64 `json:"unseen_labels"`

	// Deciles, ROC and PR are set with ROCAUC. ROC is the true against the false
	// positive rate, and PR the precision against the recall.
	Deciles []Decile `json:"deciles,omitempty"`
	ROC     []Point  `json:"-"`
	PR      []Point  `json:"-"`
	// Calibration is the share of positives against the mean probability of Positive,
	// for each of Deciles. Without those, it is the accuracy against the mean
	// probability of the predicted class.
	Calibration []Point `json:"-"`

	baseline model.MetricValues
}

// GetValues returns the metrics that are defined, and their baselines.
func (c *Classification) GetValues() (values, baseline model.MetricValues) {
	values = model.MetricValues{
		model.LogLoss:          c.LogLoss,
		model.Accuracy:         c.Accuracy,
		model.BalancedAccuracy: c.BalancedAccuracy,
		model.F1:               c.F1,
	}
	if c.ROCAUC != nil && c.PRAUC != nil {
		values[model.ROCAUC] = *c.ROCAUC
		values[model.PRAUC] = *c.PRAUC
	}
	return values, c.baseline
}

// ClassScore is the quality for one class. A ratio whose denominator is 0 is 0.
type ClassScore struct {
	Class     string  `json:"class"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
	Support   float64 `json:"support"`
}

// Classifier accumulates a Classification.
type Classifier struct {
	classes  []string
	positive *int
	// These hold a total weight for each class.
	actual, predicted, correct []float64
	confusion                  [][]float64

	totalWeight, lossSum, unseenWeight float64
	unseenRowCount                     int64
	// confidenceBins count correct predictions as positives.
	confidenceBins [confidenceBinCount]bin
	// rankings holds the probabilities of each class that may be the positive one.
	rankings []ranking
}

type ranking struct {
	class         int32
	probabilities histogram
}

// NewClassifier returns an accumulator of no rows. If target has two classes and
// names no positive one, that is the rarer in the rows. Without withCurves it
// omits the confusion matrix and the ranking metrics, which cost more than the rest.
func NewClassifier(target model.Target, withCurves bool) *Classifier {
	classCount := len(target.Classes)
	c := &Classifier{
		classes:   target.Classes,
		positive:  target.Decision.Positive,
		actual:    make([]float64, classCount),
		predicted: make([]float64, classCount),
		correct:   make([]float64, classCount),
	}
	if !withCurves {
		return c
	}
	for i := 0; i < classCount && classCount <= MaxConfusionClasses; i++ {
		c.confusion = append(c.confusion, make([]float64, classCount))
	}
	if c.positive != nil {
		c.rankings = []ranking{{class: int32(*c.positive)}}
	} else if classCount == 2 {
		c.rankings = []ranking{{class: 0}, {class: 1}}
	}
	return c
}

// FindRarerClass returns the index of the lesser of two class weights. A tie gives the second.
func FindRarerClass(weights []float64) int {
	if weights[0] < weights[1] {
		return 0
	}
	return 1
}

// Add counts the rows of predictions. The log loss and the curves need its probabilities.
func (c *Classifier) Add(predictions *pipeline.Predictions) {
	for row, predicted := range predictions.Predicted {
		actual := predictions.Classes[row]
		weight := GetWeight(predictions, row)
		if weight == 0 {
			continue
		}
		c.totalWeight += weight
		c.predicted[predicted] += weight
		if actual < 0 {
			c.unseenWeight += weight
			c.unseenRowCount++
		} else {
			c.actual[actual] += weight
		}
		if actual >= 0 && c.confusion != nil {
			c.confusion[actual][predicted] += weight
		}
		if actual == predicted {
			c.correct[actual] += weight
		}
		if predictions.Probabilities != nil {
			c.addProbabilities(predictions, row, weight)
		}
	}
}

func (c *Classifier) addProbabilities(predictions *pipeline.Predictions, row int, weight float64) {
	actual := predictions.Classes[row]
	probability := minProbability
	if actual >= 0 {
		probability = max(probability, float64(predictions.Probabilities[actual][row]))
	}
	c.lossSum -= weight * math.Log(probability)
	predicted := predictions.Predicted[row]
	confidence := predictions.Probabilities[predicted][row]
	index := min(int(confidence*confidenceBinCount), confidenceBinCount-1)
	c.confidenceBins[index].add(newBin(confidence, actual == predicted, weight))
	for i := 0; i < len(c.rankings) && actual >= 0; i++ {
		r := &c.rankings[i]
		classProbability := predictions.Probabilities[r.class][row]
		r.probabilities.add(getProbabilityKey(classProbability), newBin(classProbability, actual == r.class, weight))
	}
}

func newBin(probability float32, isPositive bool, weight float64) bin {
	sums := bin{weight: weight, valueSum: weight * float64(probability)}
	if isPositive {
		sums.positiveWeight = weight
	}
	return sums
}

// GetWeight returns the weight of one row of predictions.
func GetWeight(predictions *pipeline.Predictions, row int) float64 {
	if predictions.Weights == nil {
		return 1
	}
	return predictions.Weights[row]
}

// Result returns the metrics of the rows so far.
func (c *Classifier) Result() *Classification {
	result := &Classification{LogLoss: divide(c.lossSum, c.totalWeight), Confusion: c.confusion, UnseenLabels: c.unseenRowCount}
	var correctWeight, recallSum, f1Sum, usedClassCount float64
	for class, name := range c.classes {
		score := ClassScore{
			Class:     name,
			Precision: divide(c.correct[class], c.predicted[class]),
			Recall:    divide(c.correct[class], c.actual[class]),
			F1:        divide(2*c.correct[class], c.actual[class]+c.predicted[class]),
			Support:   c.actual[class],
		}
		result.PerClass = append(result.PerClass, score)
		correctWeight += c.correct[class]
		recallSum += score.Recall
		f1Sum += score.F1
		if c.actual[class] == 0 && c.predicted[class] > 0 {
			usedClassCount++
		}
	}
	presentCount := c.countPresentClasses()
	usedClassCount += presentCount
	result.Accuracy = min(1, divide(correctWeight, c.totalWeight))
	result.BalancedAccuracy = divide(recallSum, presentCount)
	result.F1 = divide(f1Sum, usedClassCount)
	positive := c.findPositive()
	result.baseline = c.computeBaseline(positive)
	if positive != nil {
		result.Positive = c.classes[*positive]
		result.F1 = result.PerClass[*positive].F1
	}
	for i := range c.rankings {
		if r := &c.rankings[i]; int(r.class) == *positive {
			result.setRankingMetrics(&r.probabilities)
		}
	}
	for _, sums := range c.confidenceBins {
		if result.Deciles == nil && sums.weight > 0 {
			result.Calibration = append(result.Calibration, Point{sums.valueSum / sums.weight, sums.positiveWeight / sums.weight})
		}
	}
	return result
}

func (c *Classifier) findPositive() *int {
	if c.positive == nil && len(c.classes) == 2 {
		return new(FindRarerClass(c.actual))
	}
	return c.positive
}

// countPresentClasses counts the classes that occur, and the unseen labels as one more.
func (c *Classifier) countPresentClasses() (count float64) {
	for _, weight := range c.actual {
		if weight > 0 {
			count++
		}
	}
	if c.unseenWeight > 0 {
		count++
	}
	return count
}

// computeBaseline gives the log loss of the class shares, the F1 of always predicting
// the positive class, and the other metrics of always predicting the largest class.
func (c *Classifier) computeBaseline(positive *int) model.MetricValues {
	lossSum := -c.unseenWeight * math.Log(minProbability)
	for _, weight := range c.actual {
		if weight > 0 {
			lossSum -= weight * math.Log(weight/(c.totalWeight-c.unseenWeight))
		}
	}
	presentCount := c.countPresentClasses()
	largestWeight := slices.Max(c.actual)
	getConstantF1 := func(weight float64) float64 { return divide(2*weight, weight+c.totalWeight) }
	baseline := model.MetricValues{
		model.LogLoss:          max(divide(lossSum, c.totalWeight), 0),
		model.Accuracy:         min(1, divide(largestWeight, c.totalWeight)),
		model.BalancedAccuracy: divide(1, presentCount),
		model.F1:               divide(getConstantF1(largestWeight), presentCount),
	}
	if positive != nil {
		baseline[model.F1] = getConstantF1(c.actual[*positive])
	}
	return baseline
}

// divide returns 0 if denominator is 0.
func divide(numerator, denominator float64) float64 {
	if denominator == 0 {
		return 0
	}
	return numerator / denominator
}
