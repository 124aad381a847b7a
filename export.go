package arrowfit

import (
	"context"
	"io"

	"github.com/arrowfit/arrowfit/internal/export"
	"github.com/arrowfit/arrowfit/internal/inference"
)

// ExportOptions says how to export a model.
type ExportOptions struct {
	Config
	// Learner is the path of the model's plugin, if that is not installed.
	Learner string
}

// Export writes m as an ONNX model that takes the source columns and gives
// predictions. docs/onnx.md describes its inputs and outputs. If the model's
// learner is no learner.Exporter, the error is an errors.ErrUnsupported.
func Export(ctx context.Context, m *Model, w io.Writer, o ExportOptions) error {
	session, err := inference.Open(ctx, o.newEnvironment(), m, o.Learner)
	if err != nil {
		return err
	}
	defer session.Close()
	return export.WriteModel(ctx, w, m, session.Learner)
}
