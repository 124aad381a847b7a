package cli

import (
	"fmt"
	"strings"

	"github.com/rs/zerolog"

	"github.com/arrowfit/arrowfit"
	"github.com/arrowfit/arrowfit/internal/drift"
	"github.com/arrowfit/arrowfit/pipeline"
)

// maxDriftWarnings is the most columns that get a warning of their own.
const maxDriftWarnings = 10

// warnOfDrift logs the columns that have drifted. A model without profiles cannot tell
// routine imputations from drift, so all of its imputations are logged.
func (a *app) warnOfDrift(columns []arrowfit.Drift, imputations []pipeline.Gap) {
	if columns == nil {
		a.warnOfGaps(imputations)
		return
	}
	drifted := drift.ListDrifted(columns)
	for _, c := range drifted[:min(len(drifted), maxDriftWarnings)] {
		a.config.Logger.Warn().Msgf("drift in column %q: %s", c.Column, c.Reason)
	}
	if remaining := len(drifted) - maxDriftWarnings; remaining > 0 {
		a.config.Logger.Warn().Msgf("drift in %s: --json lists all", count(remaining, "more column"))
	}
}

// describeImputations prints the totals of the values that were replaced by a default.
func describeImputations(p page, imputations []pipeline.Gap) {
	if summary := summarizeImputations(imputations); summary != "" {
		p.item("imputed", "%s", summary)
	}
}

// logImputations is describeImputations for a command that prints no summary. The line is
// not a warning, but it shows unless warnings are turned off.
func (a *app) logImputations(imputations []pipeline.Gap) {
	logger := a.config.Logger
	if summary := summarizeImputations(imputations); summary != "" && logger.GetLevel() <= zerolog.WarnLevel {
		logger = logger.Level(zerolog.InfoLevel)
		logger.Info().Msg("imputed " + summary)
	}
}

func summarizeImputations(imputations []pipeline.Gap) string {
	var phrases []string
	addTotal := func(noun string, getCount func(pipeline.Gap) int64) {
		var total int64
		var names []string
		for _, imputation := range imputations {
			if getCount(imputation) > 0 {
				total += getCount(imputation)
				names = append(names, imputation.Column)
			}
		}
		const maxNamedColumns = 3
		if len(names) > maxNamedColumns {
			names = []string{count(len(names), "column")}
		}
		if total > 0 {
			phrases = append(phrases, fmt.Sprintf("%s in %s", count(total, noun), strings.Join(names, ", ")))
		}
	}
	addTotal("missing value", func(imputation pipeline.Gap) int64 { return imputation.Missing })
	addTotal("unknown value", func(imputation pipeline.Gap) int64 { return imputation.Unknown })
	return strings.Join(phrases, "; ")
}

// describeDrift prints one line about the drift of m's columns.
func describeDrift(p page, m *arrowfit.Model, columns []arrowfit.Drift) {
	var names []string
	for _, c := range drift.ListDrifted(columns) {
		names = append(names, c.Column)
	}
	switch {
	case len(m.Profiles) == 0:
		p.item("stability", "not measured: the model is from an earlier version, and has no training distribution")
	case len(names) > 0:
		p.item("stability", "drift in %s", list(names))
	case len(columns) > 0:
		p.item("stability", "as in training; the highest PSI is %.3f", drift.SortByPSI(columns)[0].PSI)
	}
}
