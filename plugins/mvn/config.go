package mvn

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/learner"
)

// Architecture describes a multi-valued neuron of one complex component, as in
// this package, or of two, as in package bcmvn.
type Architecture struct {
	// SectorCount is k, the same for every component.
	SectorCount int
	// ClassSectors holds, for each class, its sector in each component.
	ClassSectors [][]int
	// PairCount is the number of pairs of complex numbers, at the end of a row, that
	// are each one input. SplitPair maps such a pair to the inputs of the two
	// components, and must be linear. All components get the other numbers unchanged.
	PairCount int
	SplitPair func(z1, z2 complex128) (first, second complex128)
}

// neuronConfig defines a neuron, except for its weights.
type neuronConfig struct {
	Architecture
	inputs learner.Inputs
	// arc is the fraction of the unit circle that real inputs are mapped to.
	arc float64
	// rate, divided by the number of weights in a component, is the step size.
	rate float64
	// useEdgeTargets makes the target of an update the sector's lower edge, not its bisector.
	useEdgeTargets bool
}

func (c *neuronConfig) componentCount() int { return len(c.ClassSectors[0]) }

// valueCount is the number of complex numbers in an encoded row.
func (c *neuronConfig) valueCount() int {
	return c.inputs.Real + c.inputs.Complex + 2*c.inputs.Bicomplex
}

// unpairedCount is the number of those that are in no pair.
func (c *neuronConfig) unpairedCount() int { return c.valueCount() - 2*c.PairCount }

// inputCount is the number of inputs of one component.
func (c *neuronConfig) inputCount() int { return c.valueCount() - c.PairCount }

// listFixedSettings returns the settings that trained weights depend on.
func (c *neuronConfig) listFixedSettings() []learner.Array {
	var sectors []int64
	for _, sector := range slices.Concat(c.ClassSectors...) {
		sectors = append(sectors, int64(sector))
	}
	return []learner.Array{
		{Name: "sectors", Role: learner.Counter, Shape: []int{len(c.ClassSectors), c.componentCount()}, Int64: sectors},
		{Name: "arc", Role: learner.Counter, Float64: []float64{c.arc}},
	}
}

// parseClassOrder returns the position of each class in order, a CSV record that
// lists every label. If order is empty, each class's position is its number.
func parseClassOrder(order string, classes []string) ([]int, error) {
	labels := classes
	if order != "" {
		var err error
		labels, err = csv.NewReader(strings.NewReader(order)).Read()
		if err != nil {
			return nil, fmt.Errorf("option order: %w; put a label that holds a comma or a quote in double quotes", err)
		}
	}
	classByLabel := map[string]int{}
	for class, label := range classes {
		classByLabel[label] = class
	}
	positions := slices.Repeat([]int{-1}, len(classes))
	for position, label := range labels {
		class, known := classByLabel[label]
		if !known {
			class, known = classByLabel[strings.TrimSpace(label)]
		}
		switch {
		case !known:
			return nil, fmt.Errorf("option order names %q, which is not a class: the classes are %s", label, formatClasses(classes))
		case positions[class] >= 0:
			return nil, fmt.Errorf("option order names the class %q twice: it must name each class once", label)
		}
		positions[class] = position
	}
	if class := slices.Index(positions, -1); class >= 0 {
		return nil, fmt.Errorf("option order omits the class %q: it must name each class once", classes[class])
	}
	return positions, nil
}

func formatClasses(classes []string) string {
	const maxShown = 20
	if len(classes) > maxShown {
		return fmt.Sprintf("%q and %d more", classes[:maxShown], len(classes)-maxShown)
	}
	return fmt.Sprintf("%q", classes)
}
