package conformance

import (
	"context"
	"fmt"
	"reflect"

	"github.com/arrowfit/arrowfit/internal/pool"
	"github.com/arrowfit/arrowfit/learner"
)

func (k *kit) checkReadOnlyBatches() (string, error) {
	const bufferSize = 1 << 20
	detector := &mutationDetector{Learner: k.first}
	// A plugin can modify only a batch that is in its shared memory.
	if plugin, ok := k.first.raw.(interface{ Buffer(int) []byte }); ok {
		detector.buffer = plugin.Buffer(bufferSize)
	} else {
		detector.buffer = make([]byte, bufferSize)
	}
	return "", k.forEachTable(func(t table) error {
		_, err := k.train(detector, k.newShortJob(t), t, nil)
		return err
	})
}

// mutationDetector fails a call that modifies its batch.
type mutationDetector struct {
	learner.Learner
	buffer []byte
}

func (d *mutationDetector) Train(ctx context.Context, batch learner.Batch) (float64, error) {
	copied := d.copyToBuffer(batch)
	loss, err := d.Learner.Train(ctx, copied)
	return loss, checkUnchanged("Train", batch, copied, err)
}

func (d *mutationDetector) Predict(ctx context.Context, batch learner.Batch, scores []float32) error {
	copied := d.copyToBuffer(batch)
	err := d.Learner.Predict(ctx, copied, scores)
	return checkUnchanged("Predict", batch, copied, err)
}

// checkUnchanged returns callErr unless the batches differ.
func checkUnchanged(method string, original, copied learner.Batch, callErr error) error {
	if !reflect.DeepEqual(original, copied) {
		return fmt.Errorf("%s changed its batch", method)
	}
	return callErr
}

func (d *mutationDetector) copyToBuffer(batch learner.Batch) learner.Batch {
	free := d.buffer
	for _, values := range []*[]float32{&batch.Features, &batch.Ranks, &batch.TokenWeights, &batch.Targets, &batch.Weights} {
		free = moveValues(values, free)
	}
	for _, values := range []*[]int32{&batch.Categories, &batch.TokenOffsets, &batch.Tokens, &batch.Classes, &batch.Folds} {
		free = moveValues(values, free)
	}
	return batch
}

// moveValues points values at a copy of them in buffer, and returns the rest of buffer.
func moveValues[T float32 | int32](values *[]T, buffer []byte) []byte {
	source := pool.Bytes(*values)
	if len(source) == 0 {
		return buffer
	}
	if len(source) > len(buffer) {
		buffer = make([]byte, len(source))
	}
	copy(buffer, source)
	*values = pool.View[T](buffer[:len(source)])
	return buffer[len(source):]
}
