package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/model"
)

// mostShownValues is the size of the largest array whose values are shown unasked.
const mostShownValues = 24

func (a *app) inspectCommand() *cobra.Command {
	var o arrowfit.InspectOptions
	var allValues bool
	command := &cobra.Command{
		Use:     "inspect MODEL|DATA...",
		Short:   "Show a model's recipe and weights, or a table's columns and how training would use them",
		Example: "  arrowfit inspect sales.parquet --target churned\n  arrowfit inspect churn.afm\n  arrowfit inspect churn.afm --json --values",
		Args:    needArgs("MODEL or DATA..."),
		RunE: func(command *cobra.Command, paths []string) error {
			ctx := command.Context()
			if len(paths) == 1 && model.Recognise(ctx, paths[0]) {
				return a.inspectModel(ctx, paths[0], allValues)
			}
			o.Config = a.config
			survey, err := arrowfit.Inspect(ctx, arrowfit.Files(paths...), o)
			if err != nil {
				return err
			}
			for i := range survey.Columns {
				if column := &survey.Columns[i]; column.Err != nil {
					column.Detail = formatError(column.Err)
				}
			}
			return a.print(os.Stdout, survey, func(p page) {
				p.linef("%s, %s", count(survey.Rows, "row"), count(len(survey.Columns), "column"))
				p.line("  column", "type", "missing", "use")
				for _, c := range survey.Columns {
					p.line("  "+c.Name, c.Type, humanize.Comma(c.Missing), strings.TrimSuffix(c.Use+": "+c.Detail, ": "))
				}
			})
		},
	}
	addColumnFlags(command, &o.Columns)
	command.Flags().BoolVar(&allValues, "values", false, "show the values of a model's large arrays too")
	return command
}

type arraySummary struct {
	Name   string       `json:"name"`
	Role   learner.Role `json:"role"`
	Shape  []int        `json:"shape"`
	Values any          `json:"values,omitempty"`
}

func summariseArray(array learner.Array, allValues bool) arraySummary {
	s := arraySummary{Name: array.Name, Role: array.Role, Shape: array.Shape}
	if len(s.Shape) == 0 {
		s.Shape = []int{array.Len()}
	}
	switch {
	case array.Len() > mostShownValues && !allValues:
	case len(array.Float32) > 0:
		s.Values = array.Float32
	case len(array.Float64) > 0:
		s.Values = array.Float64
	case len(array.Int64) > 0:
		s.Values = array.Int64
	}
	return s
}

func (a *app) inspectModel(ctx context.Context, path string, allValues bool) error {
	m, err := model.Load(ctx, path)
	if err != nil {
		return err
	}
	result := struct {
		modelSummary
		Version        string            `json:"arrowfit"`
		LearnerVersion string            `json:"learner_version"`
		Checkpoint     *model.Checkpoint `json:"checkpoint,omitempty"`
		Recipe         model.Recipe      `json:"recipe"`
		Arrays         []arraySummary    `json:"arrays"`
	}{summarise(m), m.Version, m.Learner.Version, m.Checkpoint, m.Recipe, nil}
	for _, array := range m.State.Arrays {
		result.Arrays = append(result.Arrays, summariseArray(array, allValues))
	}
	return a.print(os.Stdout, result, func(p page) {
		p.linef("%s: %s %s, trained on %s by arrowfit %s", path, learnerTitle(m), m.Learner.Version, count(m.Training.TotalRows, "row"), m.Version)
		if m.Checkpoint != nil {
			p.item("checkpoint", "of an unfinished run, after %s", count(m.Checkpoint.Rows, "row"))
		}
		describeModel(p, m)
		for _, name := range slices.Sorted(maps.Keys(m.Learner.Options)) {
			p.item("option", "%s=%s", name, m.Learner.Options[name])
		}
		p.item("scaling", "%s%s", m.Recipe.Scaling, map[bool]string{true: ", then extended with the row's maximum"}[m.Recipe.ExtendMax])
		p.line()
		p.line("  column", "use")
		for _, column := range m.Recipe.Columns {
			p.line("  "+column.Name, column.Describe())
		}
		p.line()
		p.line("  array", "role", "shape", "values")
		for _, array := range result.Arrays {
			p.line("  "+array.Name, array.Role, array.Shape, valuesCell(array.Values))
		}
	})
}

func valuesCell(values any) string {
	switch values.(type) {
	case nil:
		return "(--values shows them)"
	case []int64:
		return fmt.Sprint(values)
	}
	return fmt.Sprintf("%.4g", values)
}
