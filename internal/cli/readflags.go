package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// readFlags are the flags that say how DATA is read.
type readFlags struct {
	encoding        string
	naValues        []string
	allowMissingEOS bool
}

// addTo declares the flags on each command below parent that reads data.
func (r *readFlags) addTo(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		r.addTo(command)
		if strings.Contains(command.Use, "DATA") {
			r.declare(command)
		}
	}
}

func (r *readFlags) declare(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&r.encoding, "encoding", "", "the character `set` of text files, such as windows-1252 (default UTF-8)")
	flags.StringSliceVar(&r.naValues, "na-values", nil, "more `values` that mean missing; a model remembers those of its training")
	flags.BoolVar(&r.allowMissingEOS, "allow-missing-eos", false, "accept an Arrow stream that has no end marker")
}
