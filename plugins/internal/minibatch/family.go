// Package minibatch is the gradient-descent trainer behind the network forms of
// snp, mvn and bcmvn. A network is one or more layers of a family's [Units], a
// linear read-out, and a direct linear path from its inputs:
//
//	x = (embeddings, pooled sequences, features, Lift(features), 1)
//	h = Activate(… Activate(x·W1) … ·Wn)
//	scores = V·h + S·x
//
// A model is a weighted sum of ensembles of such networks. Training gives the
// same bits at any number of threads. docs/networks.md describes the method.
package minibatch

import (
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/learner/onnx"
)

// Family is one kind of network.
type Family struct {
	Name, Summary string
	// Options are those beyond the ones that every network has. They shape the
	// layers, so they cannot change once a model is trained.
	Options []learner.Option
	// Plan says how features are to be scaled and extended.
	Plan learner.Plan
	// SetWideDefaults sets those of UnitCount, Rate, ReadoutRate, DirectRate, Epochs
	// and the family's own settings that are not yet set, for the wide architecture.
	SetWideDefaults func(Settings, Size)
	// PlaneCount is Shape.PlaneCount. UnitCount counts numbers of that many parts.
	PlaneCount int
	// DecayPerDimension, times a table's dimension over its row count, is the least
	// default decay of a wide network whose decay is not cross-validated. It may be 0.
	DecayPerDimension float64
	// NewUnits returns the units that the settings describe, for rows of the layout.
	// They leave out the pooled columns, which sequence layers read.
	NewUnits func(s Settings, layout learner.Layout, pooled []learner.Column) Units
	// NewSequenceLayer returns the layer that reads a column for which IsSequence
	// holds. It is nil if the family has none.
	NewSequenceLayer func(Settings, learner.Column) SequenceLayer
}

// Units is the arithmetic of a family's layers, without their weights. Its
// methods are called concurrently, on separate rows.
//
// The sums z and outputs h of a layer are planes that lie side by side. A plane
// holds one part of each unit's number, and is padded to kernel.Pad(UnitCount).
type Units interface {
	Shape() Shape
	// Lift sets x, which has a plane of len(Shape.LiftedFeatures) columns for each
	// part, from rows of features. scratch has as many rows, and Shape.ScratchWidth columns.
	Lift(x, features, scratch kernel.Mat)
	// Activate sets h from z.
	Activate(h, z kernel.Mat)
	// Backward replaces z with the gradient of the loss at z, given its gradient dh at h.
	Backward(z, dh kernel.Mat)
	// Tie projects a real matrix, whose rows and columns are both planes, onto the
	// matrices that represent a multiplication by the family's numbers. It is
	// called only if there are several planes.
	Tie(weights kernel.Mat)
	// ExportLift and ExportActivate are Lift and Activate in ONNX.
	ExportLift(g *onnx.Graph, features string) string
	ExportActivate(g *onnx.Graph, z string) string
}

// Shape is the layout and initial distribution of a layer.
type Shape struct {
	UnitCount, PlaneCount int
	// PlainCount is the number of leading features that are inputs as they are.
	PlainCount int
	// LiftedFeatures holds the index of the feature from which each lifted input is computed.
	LiftedFeatures []int
	ScratchWidth   int
	// The initial weights of a layer with n inputs have the standard deviation
	// WeightGain/√n, and those of the read-out ReadoutGain/√n.
	WeightGain, ReadoutGain float64
	// BiasMeans has the mean of the initial bias in each plane.
	BiasMeans  []float32
	BiasStdDev float64
}

func (s Shape) planeWidth() int { return kernel.Pad(s.UnitCount) }

// width is the number of columns of z and h.
func (s Shape) width() int { return s.PlaneCount * s.planeWidth() }
