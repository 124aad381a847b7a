// Package export wraps a learner's ONNX graph in the nodes of its model's recipe.
package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/arrowfit/arrowfit/internal/encoding"
	"github.com/arrowfit/arrowfit/internal/version"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// WriteModel writes the ONNX file of m. exporter must hold the weights of m.
func WriteModel(ctx context.Context, w io.Writer, m *model.Model, exporter learner.Exporter) error {
	if err := encoding.CheckExportable(m.Recipe); err != nil {
		return err
	}
	learnerGraph, err := exporter.Export(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("the learner %s has no ONNX export (%w): apply this model with predict, or train one with another learner",
			m.Learner.Name, errors.ErrUnsupported)
	}
	if err != nil {
		return err
	}
	file, err := buildModel(m, learnerGraph)
	if err != nil {
		return err
	}
	_, err = w.Write(file)
	return err
}

func buildModel(m *model.Model, learnerGraph []byte) ([]byte, error) {
	graph := encoding.NewGraph(m.Recipe)
	scores, err := graph.EmbedInputs(learnerGraph, graph.AddInputs(), "scores")
	if err != nil {
		return nil, fmt.Errorf("the learner %s: %w", m.Learner.Name, err)
	}
	if err := addOutputs(graph, m, scores); err != nil {
		return nil, err
	}
	target := m.Recipe.Target
	metadata := map[string]string{"learner": m.Learner.Name, "target": target.Name, "task": string(target.Task)}
	if len(target.Classes) > 0 {
		classes, err := json.Marshal(target.Classes)
		if err != nil {
			return nil, err
		}
		metadata["classes"] = string(classes)
	}
	file := graph.Model("arrowfit", version.Number, metadata)
	if len(file) > math.MaxInt32 {
		return nil, errors.New("the model is larger than 2 GiB, the limit of an ONNX file: train a smaller one")
	}
	return file, nil
}
