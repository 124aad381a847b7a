package training

import (
	"regexp"
	"strings"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/model"
)

// findComplexPairs returns, as RE:IM, the real columns whose names differ only in a
// word such as I and Q, or re and im.
func findComplexPairs(columns []model.Column) (pairs []string) {
	imaginaryWords := map[string]string{"i": "q", "re": "im", "real": "imag"}
	wordPattern := regexp.MustCompile(`\pL+`)
	columnsByName := map[string]*model.Column{}
	for i := range columns {
		if c := &columns[i]; c.Kind == cells.Number {
			columnsByName[strings.ToLower(c.Name)] = c
		}
	}
	for _, c := range columns {
		name := strings.ToLower(c.Name)
		if c.Kind != cells.Number || !strings.ContainsAny(name, "ir") {
			continue
		}
		for _, word := range wordPattern.FindAllStringIndex(name, -1) {
			imaginaryWord, isReal := imaginaryWords[name[word[0]:word[1]]]
			partner := columnsByName[name[:word[0]]+imaginaryWord+name[word[1]:]]
			if isReal && partner != nil && partner.Length == c.Length {
				pairs = append(pairs, c.Name+":"+partner.Name)
				break
			}
		}
	}
	return pairs
}
