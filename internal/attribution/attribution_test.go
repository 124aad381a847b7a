package attribution

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

type functionGame struct {
	coalition  []bool
	score      func(coalition []bool) float64
	scores     []float64
	scoreCount int
}

func (g *functionGame) SetPlayer(player int, isPresent bool) { g.coalition[player] = isPresent }

func (g *functionGame) RequestScore() {
	g.scores = append(g.scores, g.score(g.coalition))
	g.scoreCount++
}

func (g *functionGame) collectScores() ([]float64, error) {
	scores := g.scores
	g.scores = nil
	return scores, nil
}

// term adds its coefficient to the score if all its players are present. Its Shapley
// values are that coefficient, divided equally between them.
type term struct {
	players     []int
	coefficient float64
}

func drawTerms(playerCount, termCount, maxOrder int) (terms []term) {
	random := rand.New(rand.NewPCG(1, uint64(playerCount)))
	for range termCount {
		order := 1 + random.IntN(min(maxOrder, playerCount))
		terms = append(terms, term{random.Perm(playerCount)[:order], random.NormFloat64()})
	}
	return terms
}

// estimateTerms returns the estimated and the exact values, and checks the sum and the budget.
func estimateTerms(t *testing.T, playerCount int, terms []term) (actual, expected []float64) {
	t.Helper()
	game := &functionGame{coalition: make([]bool, playerCount), score: func(coalition []bool) float64 {
		score := 7.0
		for _, term := range terms {
			if !slices.ContainsFunc(term.players, func(player int) bool { return !coalition[player] }) {
				score += term.coefficient
			}
		}
		return score
	}}
	emptyScore := game.score(game.coalition)
	fullScore := game.score(slices.Repeat([]bool{true}, playerCount))
	actual = make([]float64, playerCount)
	if playerCount <= MaxPlanPlayers {
		plan := GetPlan(playerCount)
		plan.RequestScores(game)
		if remaining := plan.Estimate(actual, game.scores, emptyScore, fullScore); len(remaining) > 0 {
			t.Errorf("%d players: %d scores are unused", playerCount, len(remaining))
		}
	} else if err := EstimateByBisection(actual, game, game.collectScores, emptyScore, fullScore); err != nil {
		t.Fatal(err)
	}
	if limit := min(max(sampledCoalitions, 2*playerCount), 2*MaxPlanPlayers); game.scoreCount > limit {
		t.Errorf("%d players: score count = %d, expected at most %d", playerCount, game.scoreCount, limit)
	}
	if slices.Contains(game.coalition, true) {
		t.Errorf("%d players: the final coalition is not empty", playerCount)
	}
	sum := 0.0
	for _, value := range actual {
		sum += value
	}
	if math.Abs(sum-(fullScore-emptyScore)) > 1e-9 {
		t.Errorf("%d players: sum = %g, expected %g", playerCount, sum, fullScore-emptyScore)
	}
	expected = make([]float64, playerCount)
	for _, term := range terms {
		for _, player := range term.players {
			expected[player] += term.coefficient / float64(len(term.players))
		}
	}
	return actual, expected
}

func checkValues(t *testing.T, actual, expected []float64, tolerance float64) {
	t.Helper()
	for player := range expected {
		if !(math.Abs(actual[player]-expected[player]) <= tolerance) {
			t.Fatalf("player %d of %d: value = %g, expected %g", player, len(expected), actual[player], expected[player])
		}
	}
}

func TestPlan_ExactForFewPlayers(t *testing.T) {
	estimateTerms(t, 0, nil)
	for playerCount := 1; playerCount <= MaxExactPlayers; playerCount++ {
		actual, expected := estimateTerms(t, playerCount, drawTerms(playerCount, 40, playerCount))
		checkValues(t, actual, expected, 1e-9)
	}
}

func TestPlan_ExactForPairwiseInteractions(t *testing.T) {
	for _, playerCount := range []int{MaxExactPlayers + 1, 40, 200, MaxPlanPlayers} {
		actual, expected := estimateTerms(t, playerCount, drawTerms(playerCount, 100, 2))
		checkValues(t, actual, expected, 1e-9)
	}
}

func TestPlan_ApproximatesHigherInteractions(t *testing.T) {
	actual, expected := estimateTerms(t, 12, drawTerms(12, 20, 4))
	checkValues(t, actual, expected, 0.35)
}

func TestEstimateByBisection_ResolvesLargestPlayers(t *testing.T) {
	for _, playerCount := range []int{MaxPlanPlayers + 1, 4000, 100_000} {
		actual, expected := estimateTerms(t, playerCount, drawTerms(playerCount, 8, 2))
		checkValues(t, actual, expected, 1e-9)
	}
}

func TestBisect_StaysWithinBudget(t *testing.T) {
	for _, memberCount := range []int{1, 64, 65, 1000, 100_000} {
		effects := make([]float64, memberCount)
		member := memberCount * 2 / 3
		groupCount := 0
		err := Bisect(effects, 64, func(groups []Group) error {
			groupCount += len(groups)
			for i, group := range groups {
				if group.From <= member && member < group.To {
					groups[i].Effect = -3
				}
			}
			return nil
		})
		if err != nil || groupCount > 64 || effects[member] != -3 {
			t.Errorf("%d members: error %v, %d groups, effect %g; expected at most 64 groups and -3", memberCount, err, groupCount, effects[member])
		}
	}
}
