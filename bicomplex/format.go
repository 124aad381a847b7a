package bicomplex

import (
	"fmt"
	"strings"
)

// String returns z in the form (1+2i+3j+4ij).
func (z Number) String() string { return fmt.Sprint(z) }

// Format prints z as String does, applying the verb, width and precision to each part.
func (z Number) Format(f fmt.State, verb rune) {
	x1, x2, x3, x4 := z.Cartesian()
	formatSum(f, verb, []float64{x1, x2, x3, x4}, "", "i", "j", "ij")
}

// String returns h in the form (1*e1+2*e2).
func (h Hyperbolic) String() string { return fmt.Sprint(h) }

// Format prints h as String does, applying the verb, width and precision to each part.
func (h Hyperbolic) Format(f fmt.State, verb rune) {
	formatSum(f, verb, []float64{h.S, h.T}, "*e1", "*e2")
}

func formatSum(f fmt.State, verb rune, parts []float64, units ...string) {
	if verb == 'v' || verb == 's' {
		verb = 'g'
	}
	format := fmt.FormatString(f, verb)
	signed := "%+" + strings.TrimPrefix(format, "%")
	fmt.Fprint(f, "(")
	for i, part := range parts {
		if part == 0 {
			part = 0 // drops the sign that conjugation gives to a zero
		}
		fmt.Fprintf(f, format+"%s", part, units[i])
		format = signed
	}
	fmt.Fprint(f, ")")
}
