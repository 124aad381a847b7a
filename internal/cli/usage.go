package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// hideBooleanValues removes the "[=true|false]" that pflag prints after every switch, keeping the columns aligned.
func hideBooleanValues(root *cobra.Command) {
	const suffix = "[=true|false]"
	writeUsage := root.UsageFunc()
	root.SetUsageFunc(func(command *cobra.Command) error {
		out := command.OutOrStderr()
		var usage strings.Builder
		command.SetOut(&usage)
		defer command.SetOut(out)
		if err := writeUsage(command); err != nil {
			return err
		}
		_, err := io.WriteString(out, strings.ReplaceAll(usage.String(), suffix, strings.Repeat(" ", len(suffix))))
		return err
	})
}

// formatUsageError indents cobra's suggestions with spaces, since a tab would be printed as an escape.
func formatUsageError(err error) string {
	return strings.ReplaceAll(strings.TrimSpace(formatError(err)), "\n\t", "\n  ")
}
