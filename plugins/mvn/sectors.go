package mvn

import "math"

var powersOfI = [4]complex128{1, 1i, -1, complex(0, -1)}

// unitPhasor returns exp(2πi·turns). The result is exact if it lies on an axis.
func unitPhasor(turns float64) complex128 {
	if quadrants := 4 * turns; quadrants == float64(int(quadrants)) {
		return powersOfI[int(quadrants)&3]
	}
	sin, cos := math.Sincos(2 * math.Pi * turns)
	return complex(cos, sin)
}

// computeSector is [Sector] without its argument checks. NaN is in sector 0.
func computeSector(z complex128, k int) int {
	turns := math.Atan2(imag(z), real(z)) / (2 * math.Pi)
	if z == 0 || math.IsNaN(turns) {
		return 0
	}
	if turns < 0 {
		turns++
	}
	return min(int(float64(k)*turns), k-1)
}

// sectorGeometry holds the directions of k sectors, to find a sum's sector without trigonometry.
type sectorGeometry struct {
	// edges has k+1 entries, of which the last equals the first.
	edges     []complex128
	bisectors []complex128
}

func newSectorGeometry(k int) sectorGeometry {
	g := sectorGeometry{edges: make([]complex128, k+1), bisectors: make([]complex128, k)}
	for sector := range g.edges {
		g.edges[sector] = unitPhasor(float64(sector) / float64(k))
	}
	for sector := range g.bisectors {
		g.bisectors[sector] = Bisector(sector, k)
	}
	return g
}

// computeMargin returns the distance from z to the nearer edge of sector. It is
// negative if z is outside the sector.
func (g sectorGeometry) computeMargin(z complex128, sector int) float64 {
	return min(cross(g.edges[sector], z), cross(z, g.edges[sector+1]))
}

// findSector returns computeSector(z, k). It is fastest if the result equals hint.
func (g sectorGeometry) findSector(z complex128, hint int) int {
	// Within tolerance of an edge, rounding could make the two methods differ.
	tolerance := 1e-12 * l1Norm(z)
	if g.computeMargin(z, hint) > tolerance {
		return hint
	}
	// A linear search of a few sectors is faster than an arctangent.
	const maxLinearSearch = 8
	k := len(g.bisectors)
	for sector := 0; sector < k && k <= maxLinearSearch; sector++ {
		if g.computeMargin(z, sector) > tolerance {
			return sector
		}
	}
	return computeSector(z, k)
}

// cross returns Im(b·conj a).
func cross(a, b complex128) float64 { return real(a)*imag(b) - imag(a)*real(b) }

// dot returns Re(b·conj a).
func dot(a, b complex128) float64 { return real(a)*real(b) + imag(a)*imag(b) }

// l1Norm is between |z| and √2·|z|.
func l1Norm(z complex128) float64 { return math.Abs(real(z)) + math.Abs(imag(z)) }
