package scan

import (
	"errors"
	"testing"
)

func TestRecover_DistinguishesBugsFromDamage(t *testing.T) {
	var values []int
	bugErr := InColumn("x", func() { values[len(values)]++ })
	if !errors.Is(bugErr, ErrInternal) || errors.Is(bugErr, ErrDamaged) {
		t.Errorf("index out of range: err = %v, expected ErrInternal", bugErr)
	}
	damageErr := InColumn("x", func() { Check(false, "invalid length") })
	if !errors.Is(damageErr, ErrDamaged) || errors.Is(damageErr, ErrInternal) {
		t.Errorf("failed Check: err = %v, expected ErrDamaged", damageErr)
	}
}

func TestBatchRows_WideTableKeepsUsefulBatches(t *testing.T) {
	const rowCount = 1000
	const rowSize = 4 * MaxColumns
	if actual := (Budget{Memory: 128 << 20}).BatchRows(rowCount, rowCount*rowSize); actual != minBatchRows {
		t.Errorf("BatchRows = %d, expected %d", actual, minBatchRows)
	}
	if actual := (Budget{Memory: 32 << 20}).BatchRows(rowCount, rowCount*rowSize); actual*rowSize > 8<<20 {
		t.Errorf("BatchRows = %d, which exceeds a quarter of the budget", actual)
	}
}
