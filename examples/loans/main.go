// Command loans writes the synthetic loan applications of docs/walkthrough.md to the current directory.
package main

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"time"
)

// period is the applications of consecutive days.
type period struct {
	path     string
	dayCount int
	// hasOutcome adds the column defaulted.
	hasOutcome bool
	rowsPerDay int
}

func main() {
	periods := []period{
		{path: "history.csv", dayCount: 600, hasOutcome: true, rowsPerDay: 20},
		{path: "recent.csv", dayCount: 150, hasOutcome: true, rowsPerDay: 20},
		{path: "today.csv", dayCount: 1, rowsPerDay: 400},
	}
	random := rand.New(rand.NewPCG(1, 1))
	date := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)
	loanID := 0
	for _, p := range periods {
		file := bytes.NewBufferString("loan_id,applied_on,income,amount,years_employed,late_payments,purpose")
		if p.hasOutcome {
			file.WriteString(",defaulted")
		}
		for range p.dayCount {
			for range p.rowsPerDay {
				loanID++
				fields, outcome := generateApplication(random)
				fmt.Fprintf(file, "\nL%06d,%s,%s", loanID, date.Format(time.DateOnly), fields)
				if p.hasOutcome {
					file.WriteString("," + outcome)
				}
			}
			date = date.AddDate(0, 0, 1)
		}
		file.WriteString("\n")
		if err := os.WriteFile(p.path, file.Bytes(), 0o600); err != nil {
			log.Fatal(err)
		}
	}
}

// generateApplication returns the CSV fields from income to purpose, and whether the loan defaults.
func generateApplication(random *rand.Rand) (fields, outcome string) {
	income := 48_000 * math.Exp(0.5*random.NormFloat64())
	amount := 11_000 * math.Exp(0.6*random.NormFloat64())
	years := math.Floor(6 * random.ExpFloat64())
	latePayments := math.Floor(0.8 * random.ExpFloat64())
	purpose := []string{"car", "car", "home", "home", "debt", "business"}[random.IntN(6)]
	logOdds := -1.9 + 0.9*math.Log(amount/income) + 0.5*min(latePayments, 3) - 0.06*min(years, 10)
	if purpose == "business" {
		logOdds += 0.7
	}
	outcome = "no"
	if random.Float64() < 1/(1+math.Exp(-logOdds)) {
		outcome = "yes"
	}
	yearsField := fmt.Sprint(years)
	if random.IntN(12) == 0 {
		yearsField = ""
	}
	return fmt.Sprintf("%.0f,%.0f,%s,%.0f,%s", income, amount, yearsField, latePayments, purpose), outcome
}
