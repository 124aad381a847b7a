package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/engine"
	"github.com/arrowfit/arrowfit/internal/storage"
)

func (a *app) exportCommand() *cobra.Command {
	var o arrowfit.ExportOptions
	var path string
	command := &cobra.Command{
		Use:     "export MODEL -o OUT",
		Short:   "Write a model as ONNX, with its encoding and scaling",
		Example: "  arrowfit export churn.afm -o churn.onnx",
		Args:    needArgs("MODEL"),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			m, err := loadModel(ctx, args[0], path)
			if err != nil {
				return err
			}
			if o.Config = a.config; path == "-" || storage.Same(path, "/dev/stdout") {
				stdout, err := storage.GetStdout()
				if err != nil {
					return err
				}
				return arrowfit.Export(ctx, m, stdout, o)
			}
			if err := engine.ONNXOutput.RefuseOtherKind(ctx, path); err != nil {
				return err
			}
			output, err := storage.Create(ctx, path)
			if err != nil {
				return err
			}
			defer output.Abort()
			if err := arrowfit.Export(ctx, m, output, o); err != nil {
				return err
			} else if err := output.Commit(); err != nil {
				return err
			}
			return a.print(os.Stdout, map[string]string{"output": path}, func(p page) { p.linef("Wrote %s to %s as ONNX", learnerTitle(m), path) })
		},
	}
	command.Flags().StringVarP(&path, "output", "o", "", "the `file` to write, or - for standard output")
	addPluginFlag(command, &o.Learner)
	require(command, "output")
	return command
}
