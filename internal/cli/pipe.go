package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/pipeserver"
)

// pipeCommand is the Python package's prediction process.
func (a *app) pipeCommand() *cobra.Command {
	var options arrowfit.PredictOptions
	command := &cobra.Command{
		Use:    "pipe",
		Short:  "Answer prediction requests on standard input and output",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			options.Config = a.config
			// A read of standard input cannot be cancelled, but a read of this pipe can.
			reader, writer := io.Pipe()
			go func() {
				_, err := io.Copy(writer, os.Stdin)
				writer.CloseWithError(err)
			}()
			defer context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })()
			return pipeserver.Serve(ctx, reader, os.Stdout, options, formatError)
		},
	}
	addPluginFlag(command, &options.Learner)
	return command
}
