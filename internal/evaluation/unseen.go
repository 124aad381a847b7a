package evaluation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/model"
)

const maxLabelExamples = 5

// labelExamples keeps a few labels of a stream for an error message.
type labelExamples struct {
	mutex  sync.Mutex
	labels []string
}

// collect takes the examples from the first record that has usable labels.
func (e *labelExamples) collect(record arrow.Record, targetName string, labels *encoding.Labels) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if len(e.labels) > 0 {
		return
	}
	column := record.Column(record.Schema().FieldIndices(targetName)[0])
	var keys []uint64
	for row := 0; row < len(labels.Keys) && len(keys) < maxLabelExamples; row++ {
		if labels.IsUsable(row) && !slices.Contains(keys, labels.Keys[row]) {
			keys = append(keys, labels.Keys[row])
			e.labels = append(e.labels, strings.Clone(column.ValueStr(row)))
		}
	}
}

// hasNoKnownLabel reports whether no scored row has one of the model's classes.
func hasNoKnownLabel(e *Evaluation) bool { return e.Classification != nil && e.UnseenLabels == e.Rows }

// CheckKnownLabels returns an error, with examples, if e found no class of target among the labels of rows.
func CheckKnownLabels(ctx context.Context, e *Evaluation, rows encoding.Rows, target model.Target) error {
	if !hasNoKnownLabel(e) {
		return nil
	}
	stats, err := encoding.ComputeTargetStats(ctx, rows, target.Task)
	if err != nil {
		return err
	}
	return newUnknownLabelsError(target, stats.Labels)
}

func newUnknownLabelsError(target model.Target, labels []string) error {
	return fmt.Errorf("no label in column %q is one of the model's classes: the data has labels such as %s, and the model such as %s; "+
		"check the column and the spelling", target.Name, formatExamples(labels), formatExamples(target.Classes))
}

func formatExamples(labels []string) string {
	var quoted []string
	for _, label := range labels[:min(len(labels), maxLabelExamples)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", label))
	}
	return strings.Join(quoted, ", ")
}
