package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/storage"
)

// reportFile is the HTML page that --report asks for, if it does.
type reportFile struct {
	path   string
	output storage.Output
}

func (r *reportFile) addFlag(command *cobra.Command) {
	command.Flags().StringVar(&r.path, "report", "", "also write an HTML page with plots to this `file`")
}

func (r *reportFile) wanted() bool { return r.path != "" }

// open checks, before any work, that the page can be written and would replace
// none of the command's other files. Call close afterwards.
func (r *reportFile) open(ctx context.Context, others ...string) (err error) {
	if !r.wanted() {
		return nil
	}
	if extension := strings.ToLower(filepath.Ext(r.path)); extension != ".html" && extension != ".htm" {
		return usageErrorf("--report %q: the name must end in .html", r.path)
	}
	if err = arrowfit.RefuseOverwrite(others, r.path); err == nil {
		r.output, err = storage.Create(ctx, r.path)
	}
	return err
}

func (r *reportFile) write(page func(io.Writer) error) error {
	if !r.wanted() {
		return nil
	}
	if err := page(r.output); err != nil {
		return fmt.Errorf("--report %s: %w", r.path, err)
	}
	return r.output.Commit()
}

func (r *reportFile) close() {
	if r.output != nil {
		r.output.Abort()
	}
}
