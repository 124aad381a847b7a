package training

import (
	"slices"
	"testing"

	"github.com/arrowfit/arrowfit/internal/cells"
	"github.com/arrowfit/arrowfit/model"
)

func TestFindComplexPairs_MatchesWholeWords(t *testing.T) {
	var columns []model.Column
	for _, name := range []string{"I", "Q", "rx_re", "rx_im", "i2", "q2", "i3", "id", "qd"} {
		columns = append(columns, model.Column{Name: name, Kind: cells.Number})
	}
	expected := []string{"I:Q", "rx_re:rx_im", "i2:q2"}
	if actual := findComplexPairs(columns); !slices.Equal(actual, expected) {
		t.Errorf("pairs = %q, expected %q", actual, expected)
	}
}
