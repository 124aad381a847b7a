package minibatch

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/arrowfit/arrowfit/internal/kernel"
)

const (
	// A deep network holds out a tenth of the rows, and a wide one a fiftieth, within these counts.
	maxDeepValidationRows                        = 10_000
	minWideValidationRows, maxWideValidationRows = 1000, 5000
	// equalShareRows is the row count at which both architectures have the same initial share.
	equalShareRows = 1500
)

// candidate is an ensemble to train.
type candidate struct {
	settings Settings
	// heldOutScores, if it has columns, stands in for the ensemble's own.
	heldOutScores kernel.Mat
}

// selectCandidates chooses the ensembles of a new model from the sample, and their initial shares.
func (r *run) selectCandidates(ctx context.Context) ([]candidate, error) {
	size := r.getSize(r.countAllRows())
	wide := r.completeWide(r.given, size)
	architecture, err := r.selectArchitecture(ctx, wide)
	if err != nil {
		return nil, err
	}
	switch architecture {
	case deepArchitecture:
		return r.listDeepCandidates(r.given, size, 1), nil
	case convolutionalArchitecture:
		return r.listDeepCandidates(r.given.with(Settings{isConvolutional: 1}), size, 1), nil
	}
	var candidates []candidate
	wide[scoreWeight] = 1
	if architecture == autoArchitecture {
		wide[scoreWeight] = math.Round(10*equalShareRows/(equalShareRows+size.RowCount)) / 10
		candidates = r.listDeepCandidates(r.given, size, 1-wide[scoreWeight])
	}
	if r.canCrossValidate(wide) {
		tuned, err := r.tuneDecay(ctx, wide)
		return append(candidates, tuned), err
	}
	if !r.job.Options.Has(decay) {
		dimensionDecay := r.family.DecayPerDimension * estimateDimension(r.sample) / size.RowCount
		wide[decay] = max(wide[decay], min(maxDimensionDecay, dimensionDecay))
	}
	r.setValidationRows(wide, int(min(r.job.Rows/10, clamp(r.job.Rows/50, minWideValidationRows, maxWideValidationRows))))
	return append(candidates, candidate{settings: wide}), nil
}

// selectArchitecture returns the architecture to train, or autoArchitecture for both deep and wide.
func (r *run) selectArchitecture(ctx context.Context, wide Settings) (string, error) {
	architecture := r.job.Options[architectureOption]
	switch {
	case architecture == convolutionalArchitecture && !slices.ContainsFunc(r.job.Columns, IsSequence):
		return "", fmt.Errorf("option %s=%s: no column is a list of at least %d complex or bicomplex numbers", architectureOption, architecture, MinSequenceLength)
	case architecture != autoArchitecture:
		return architecture, nil
	case !r.canHoldOut(r.countDeepValidationRows()):
		return wideArchitecture, nil
	}
	if isBetter, err := r.isConvolutionBetter(ctx); isBetter || err != nil {
		return convolutionalArchitecture, err
	}
	if r.canCrossValidate(wide) {
		return autoArchitecture, nil
	}
	if isBetter, err := r.isWideBetter(ctx); isBetter || err != nil {
		return wideArchitecture, err
	}
	return deepArchitecture, nil
}

// listDeepCandidates returns the preset's deep ensembles, which divide share between them.
func (r *run) listDeepCandidates(given Settings, size Size, share float64) (candidates []candidate) {
	recipes := r.listDeepRecipes()
	for _, recipe := range recipes {
		settings := r.completeDeep(given, size, recipe)
		settings[scoreWeight] = share / float64(len(recipes))
		r.setValidationRows(settings, r.countDeepValidationRows())
		candidates = append(candidates, candidate{settings: settings})
	}
	return candidates
}

func (r *run) countDeepValidationRows() int {
	return int(min(r.job.Rows/10, maxDeepValidationRows))
}

func (r *run) setValidationRows(s Settings, rowCount int) {
	if r.canHoldOut(rowCount) {
		s[validationRows] = float64(min(rowCount, r.sample.Rows))
	}
}
