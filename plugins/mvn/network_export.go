package mvn

import (
	"github.com/arrowfit/arrowfit/internal/kernel"
	"github.com/arrowfit/arrowfit/learner/onnx"
)

func (u *complexUnits) ExportLift(g *onnx.Graph, features string) string {
	planes := make([]string, u.shape.PlaneCount)
	for component := range u.componentCount {
		planes[component], planes[u.componentCount+component] = u.exportComponent(g, features, component)
	}
	return g.Join(planes...)
}

// exportComponent returns the two parts of a component's lifted inputs.
func (u *complexUnits) exportComponent(g *onnx.Graph, features string, component int) (re, im string) {
	var reals, imaginaries []string
	if u.curvedCount > 0 {
		s, shift := u.getArc(component)
		scale := g.Scalar(s)
		angle := g.Op("Mul", g.Columns(features, 0, u.curvedCount, 1), scale)
		reals = append(reals, g.Op("Div", g.Op("Sub", g.Op("Cos", angle), g.Scalar(shift)), scale))
		imaginaries = append(imaginaries, g.Op("Div", g.Op("Sin", angle), scale))
	}
	selectPart := func(firstFeatures []int, part int) string {
		var indices []int64
		for _, feature := range firstFeatures {
			indices = append(indices, int64(feature+part))
		}
		return g.Gather(features, g.Ints(indices...), 1)
	}
	if len(u.complexFeatures) > 0 {
		reals = append(reals, selectPart(u.complexFeatures, 0))
		imaginaries = append(imaginaries, g.Op("Mul", selectPart(u.complexFeatures, 1), g.Scalar(float32(1-2*component))))
	}
	for index := component; index < 2 && len(u.bicomplexFeatures) > 0; index += u.componentCount {
		value := exportIdempotentPart(g, index, func(part int) string { return selectPart(u.bicomplexFeatures, part) })
		reals = append(reals, value.re)
		imaginaries = append(imaginaries, value.im)
	}
	return g.Join(reals...), g.Join(imaginaries...)
}

// exportIdempotentPart is one result of splitBicomplex in ONNX: z1 − i·z2, or z1 + i·z2.
func exportIdempotentPart(g *onnx.Graph, index int, selectPart func(part int) string) complexValue {
	operators := [2]string{"Add", "Sub"}
	return complexValue{g.Op(operators[index], selectPart(0), selectPart(3)), g.Op(operators[1-index], selectPart(1), selectPart(2))}
}

// ExportActivate is kernel.Project in ONNX.
func (u *complexUnits) ExportActivate(g *onnx.Graph, z string) string {
	p := u.projection
	width := u.shape.PlaneCount * kernel.Pad(u.shape.UnitCount) / p.Parts
	var parts, squares []string
	for i := range p.Parts {
		parts = append(parts, g.Columns(z, i*width, (i+1)*width, 1))
		squares = append(squares, g.Op("Mul", parts[i], parts[i]))
	}
	meanSquare := g.Op("Mul", g.Op("Sum", squares...), g.Scalar(2/float32(p.Parts)))
	norm := g.Op("Sqrt", g.Op("Add", meanSquare, g.Scalar(p.Epsilon)))
	for i := range parts {
		parts[i] = g.Op("Div", parts[i], norm)
		if i < p.Parts/2 {
			parts[i] = g.Op("Sub", parts[i], g.Scalar(p.Offset))
		}
	}
	return g.Join(parts...)
}
