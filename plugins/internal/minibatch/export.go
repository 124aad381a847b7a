package minibatch

import (
	"context"
	"errors"
	"fmt"

	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/onnx"
)

// graphInputs names the inputs of an exported graph. Those that have no columns are empty.
type graphInputs struct{ features, ranks, categories string }

// Export implements learner.Exporter.
func (l *Learner) Export(context.Context) ([]byte, error) {
	r := l.run
	switch {
	case r == nil || r.isSurveying():
		return nil, learner.ErrNotStarted
	case r.schema.layout.TextCount > 0:
		return nil, fmt.Errorf("a network that reads free text has no ONNX export: %w", errors.ErrUnsupported)
	}
	g := onnx.NewGraph(l.family.Name)
	layout := r.job.Layout(r.getPlan())
	var inputs graphInputs
	if layout.Width > 0 {
		inputs.features = g.Input("features", onnx.Float, onnx.Rows, layout.Width)
	}
	if layout.RankCount > 0 {
		inputs.ranks = g.Input("ranks", onnx.Float, onnx.Rows, layout.RankCount)
	}
	if layout.CategoryCount > 0 {
		inputs.categories = g.Input("categories", onnx.Int64, onnx.Rows, layout.CategoryCount)
	}
	terms := []string{g.Constant(onnx.Floats(r.prior, len(r.prior)))}
	for _, e := range r.ensembles {
		weight := g.Scalar(float32(e.settings[scoreWeight]) / float32(len(e.members)))
		for _, m := range e.members {
			terms = append(terms, g.Op("Mul", e.exportScores(g, e.getWeights(m), inputs), weight))
		}
	}
	g.Output("scores", g.Op("Sum", terms...), onnx.Float, onnx.Rows, len(r.prior))
	return g.Bytes(), nil
}

// ExportMatrix adds the values of m as a constant.
func ExportMatrix(g *onnx.Graph, m kernel.Mat) string {
	var values []float32
	for i := range m.Rows {
		values = append(values, m.Row(i)...)
	}
	return g.Constant(onnx.Floats(values, m.Rows, m.Cols))
}

// exportScores is network.forward in ONNX.
func (n *network) exportScores(g *onnx.Graph, p *parameters, inputs graphInputs) string {
	appendOne := func(matrix string) string { return g.Op("Pad", matrix, g.Ints(0, 0, 0, 1), g.Scalar(1)) }
	x := appendOne(n.exportInputs(g, p, inputs))
	h := n.ExportActivate(g, g.Op("MatMul", x, ExportMatrix(g, p.hidden[0])))
	for _, weights := range p.hidden[1:] {
		h = n.ExportActivate(g, g.Op("MatMul", appendOne(h), ExportMatrix(g, weights)))
	}
	transposed := onnx.IntAttr("transB", 1)
	scores := g.Node("Gemm", []string{h, ExportMatrix(g, p.readout)}, transposed)
	return g.Node("Gemm", []string{x, ExportMatrix(g, p.direct.ColRange(0, n.inputCount(0))), scores}, transposed)
}

// exportInputs is network.embed in ONNX, without the constant 1.
func (n *network) exportInputs(g *onnx.Graph, p *parameters, inputs graphInputs) string {
	var parts []string
	if len(n.ranked) > 0 {
		parts = append(parts, n.exportRankEmbeddings(g, p.ranks, inputs.ranks))
	}
	for j, c := range n.schema.sparse {
		table := ExportMatrix(g, kernel.Dense(p.tables[j].Data, c.Cardinality, kernel.EmbeddingSize))
		column := g.Gather(inputs.categories, g.Constant(onnx.Int64s([]int64{int64(c.Offset)})), 1)
		parts = append(parts, g.Op("Gather", table, column))
	}
	parts = append(parts, n.exportSequences(g, p, inputs.features)...)
	if n.shape.PlainCount > 0 {
		parts = append(parts, g.Columns(inputs.features, 0, n.shape.PlainCount, 1))
	}
	if n.liftedStart < n.biasIndex {
		parts = append(parts, n.ExportLift(g, inputs.features))
	}
	return g.Join(parts...)
}

// exportRankEmbeddings is kernel.Interpolate in ONNX.
func (n *network) exportRankEmbeddings(g *onnx.Graph, table kernel.Mat, ranks string) string {
	featureCount := len(n.ranked)
	featureOffsets := make([]int64, featureCount)
	var values []float32
	for j := range featureOffsets {
		featureOffsets[j] = int64(j * table.Rows)
		for row := range table.Rows {
			values = append(values, table.Row(row)[kernel.EmbeddingSize*j:][:kernel.EmbeddingSize]...)
		}
	}
	embeddings := g.Constant(onnx.Floats(values, featureCount*table.Rows, kernel.EmbeddingSize))

	selected := g.Gather(ranks, g.Ints(convertIntegers[int64](n.ranked)...), 1)
	position := g.Op("Add", g.Op("Mul", selected, g.Scalar(float32(n.segmentCount))), g.Scalar(1))
	position = g.Op("Clip", position, g.Scalar(0), g.Scalar(float32(n.segmentCount+2)))
	floor := g.Op("Floor", position)
	fraction := g.Op("Unsqueeze", g.Op("Sub", position, floor), g.Ints(2))
	rows := g.Op("Add", g.Cast(floor, onnx.Int64), g.Ints(featureOffsets...))
	lower := g.Op("Gather", embeddings, rows)
	upper := g.Op("Gather", embeddings, g.Op("Add", rows, g.Ints(1)))
	interpolated := g.Op("Add", lower, g.Op("Mul", fraction, g.Op("Sub", upper, lower)))
	return g.Node("Flatten", []string{interpolated}, onnx.IntAttr("axis", 1))
}
