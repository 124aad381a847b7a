package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit/host"
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/internal/version"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/conformance"
	"github.com/arrowfit/arrowfit/model"
)

// installed is a learner as it describes itself, or why it could not.
type installed struct {
	learner.Info
	Path  string `json:"path"`
	Error string `json:"error,omitempty"`
}

func (a *app) describeLearner(ctx context.Context, name string) (installed, error) {
	plugin, err := a.config.Launch(ctx, name)
	if err != nil {
		return installed{}, err
	}
	defer plugin.Close()
	return installed{Info: plugin.Describe(), Path: plugin.Path()}, nil
}

func (a *app) learnersCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "learners [NAME]",
		Short:             "List the installed learners, or one learner's options",
		Example:           "  arrowfit learners\n  arrowfit learners snp\n  arrowfit learners check ./arrowfit-learner-mine",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeLearners,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listLearners(command.Context())
			}
			l, err := a.describeLearner(command.Context(), args[0])
			if err != nil {
				return err
			}
			return a.print(os.Stdout, l, func(p page) { describeOptions(p, l) })
		},
	}
	command.AddCommand(a.checkCommand())
	return command
}

func (a *app) listLearners(ctx context.Context) error {
	found := []installed{}
	for _, entry := range host.List(nil) {
		l, err := a.describeLearner(ctx, entry.Path)
		if l.Name, l.Path = entry.Name, entry.Path; err != nil {
			l.Error = err.Error()
		}
		found = append(found, l)
	}
	return a.print(os.Stdout, map[string]any{"learners": found}, func(p page) {
		if len(found) == 0 {
			p.linef("No learner is installed: put the %sNAME programs beside arrowfit, in ARROWFIT_PLUGIN_PATH or on PATH.", host.Prefix)
		}
		for _, l := range found {
			failure, _, _ := strings.Cut(l.Error, "\n")
			p.line(l.Name, l.Version, tasks(l.Tasks), cmp.Or(failure, l.Summary))
		}
	})
}

func tasks(all []learner.Task) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(all), "[]"), " ", ", ")
}

func describeOptions(p page, l installed) {
	p.linef("%s %s: %s", l.Name, l.Version, l.Summary)
	p.item("tasks", "%s", tasks(l.Tasks))
	p.item("program", "%s", l.Path)
	form := "\x00"
	for _, option := range l.Options {
		if option.Form != form {
			form = option.Form
			p.line()
			p.linef("Options%s, for --set KEY=VALUE:", map[bool]string{true: " of " + learner.FormOption + "=" + form}[form != ""])
		}
		p.item(option.Name, "%s", option.Help)
		p.item("", "%s; default: %s", option.Allowed(), cmp.Or(option.Default, "chosen from the data"))
	}
}

func (a *app) checkCommand() *cobra.Command {
	var settings []string
	command := &cobra.Command{
		Use:               "check NAME|PATH",
		Short:             "Check that a plugin, in any language, keeps the learner contract",
		Example:           "  arrowfit learners check ./arrowfit-learner-mine\n  arrowfit learners check snp --set form=neuron",
		Args:              needArgs("NAME or PATH"),
		ValidArgsFunction: completeLearners,
		RunE: func(command *cobra.Command, args []string) error {
			options, err := parseSettings(settings)
			if err != nil {
				return err
			}
			if _, err := host.Find(args[0], nil); err != nil {
				return err
			}
			return a.check(command.Context(), args[0], options)
		},
	}
	addSetFlag(command, &settings)
	return command
}

func (a *app) check(ctx context.Context, name string, options map[string]string) error {
	results := conformance.Check(ctx, func() (learner.Learner, error) { return a.config.Launch(ctx, name) }, options)
	var failed []string
	for _, result := range results {
		if result.Failed() {
			failed = append(failed, result.Name)
		}
	}
	err := a.print(os.Stdout, map[string]any{"learner": name, "passed": failed == nil, "checks": results}, func(p page) {
		for _, result := range results {
			status := "FAIL"
			if result.Passed {
				status = "ok"
			} else if result.Skipped {
				status = "skip"
			}
			p.line(status, result.Name, result.Detail)
		}
	})
	if err == nil && failed != nil {
		err = fmt.Errorf("learner %s failed %s: %s", name, count(len(failed), "check"), strings.Join(failed, ", "))
	}
	return err
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show the version, and the kernels in use",
		Example: "  arrowfit version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			result := map[string]any{"version": version.Number, "model_format": model.FormatVersion, "kernels": kernel.Name(), "go": runtime.Version(), "platform": platform}
			return a.print(os.Stdout, result, func(p page) {
				p.linef("arrowfit %s (%s, %s kernels, model format %d, %s)", version.Number, platform, kernel.Name(), model.FormatVersion, runtime.Version())
			})
		},
	}
}
