package attribution

import (
	"math/bits"
	"math/rand/v2"
	"sync"
)

// The limits of the Shapley estimators.
const (
	// MaxExactPlayers is the most players for which a Plan is exact.
	MaxExactPlayers = 8
	// MaxPlanPlayers is the most players of a Plan. EstimateByBisection takes more.
	MaxPlanPlayers = 512
	// sampledCoalitions is the budget of a sampling Plan, which it exceeds only to complete one pair of permutations.
	sampledCoalitions = 300
)

// Game is a coalition of players, whose score is computed on request. Scoring is
// deferred so that it can be batched. Every estimator starts and ends with an empty coalition.
type Game interface {
	// SetPlayer adds a player to the coalition, or removes it.
	SetPlayer(player int, isPresent bool)
	// RequestScore queues the current coalition for scoring.
	RequestScore()
}

// Plan computes Shapley values from a fixed list of coalitions: all of them for up
// to MaxExactPlayers players, and otherwise those along seeded permutations, each
// paired with its reverse. Such antithetic pairs are exact for pairwise interactions.
type Plan struct {
	playerCount  int
	permutations [][]int // nil if the plan is exact
}

var plans [MaxPlanPlayers + 1]struct {
	Plan
	once sync.Once
}

// GetPlan returns the plan for playerCount players, from 0 to MaxPlanPlayers.
func GetPlan(playerCount int) *Plan {
	entry := &plans[playerCount]
	entry.once.Do(func() {
		entry.playerCount = playerCount
		if playerCount > MaxExactPlayers {
			entry.permutations = drawPermutations(playerCount, max(1, sampledCoalitions/2/(playerCount-1)))
		}
	})
	return &entry.Plan
}

func drawPermutations(playerCount, count int) [][]int {
	random := rand.New(rand.NewPCG(uint64(playerCount), 0))
	permutations := make([][]int, count)
	for i := range permutations {
		permutations[i] = random.Perm(playerCount)
	}
	return permutations
}

// RequestScores requests the score of each of the plan's coalitions. Those do not
// include the empty and the full one.
func (p *Plan) RequestScores(game Game) {
	for _, permutation := range p.permutations {
		walkPair(game, permutation, func(int) bool { return true })
	}
	if p.permutations != nil || p.playerCount == 0 {
		return
	}
	// In Gray code order, consecutive coalitions differ by one player.
	full := uint(1)<<p.playerCount - 1
	for step := uint(1); step <= full; step++ {
		player := bits.TrailingZeros(step)
		coalition := step ^ step>>1
		game.SetPlayer(player, coalition>>player&1 == 1)
		if coalition != full {
			game.RequestScore()
		}
	}
	game.SetPlayer(p.playerCount-1, false)
}

// walkPair adds the players in the order of permutation, and then removes them in
// that order, which gives the coalitions of the reverse permutation. It requests a
// score after count players if isCut(count) is true, but never after all of them.
func walkPair(game Game, permutation []int, isCut func(count int) bool) {
	for _, isPresent := range [2]bool{true, false} {
		for i, player := range permutation {
			game.SetPlayer(player, isPresent)
			if i+1 < len(permutation) && isCut(i+1) {
				game.RequestScore()
			}
		}
	}
}

// Estimate writes each player's Shapley value to values. They sum to fullScore minus
// emptyScore. scores starts with those that RequestScores requested; it returns the rest.
func (p *Plan) Estimate(values, scores []float64, emptyScore, fullScore float64) (remaining []float64) {
	clear(values)
	if p.permutations == nil {
		return p.computeExact(values, scores, emptyScore, fullScore)
	}
	cutCount := p.playerCount - 1
	for _, permutation := range p.permutations {
		// The difference between a coalition's score and its complement's rises by
		// a player's marginal contributions in both permutations.
		previous := emptyScore - fullScore
		for i, player := range permutation {
			difference := fullScore - emptyScore
			if i < cutCount {
				difference = scores[i] - scores[cutCount+i]
			}
			values[player] += difference - previous
			previous = difference
		}
		scores = scores[2*cutCount:]
	}
	for player := range values {
		values[player] /= float64(2 * len(p.permutations))
	}
	return scores
}

func (p *Plan) computeExact(values, scores []float64, emptyScore, fullScore float64) (remaining []float64) {
	var scoreByCoalition [1 << MaxExactPlayers]float64
	full := uint(1)<<p.playerCount - 1
	for step := uint(1); step <= full; step++ {
		if coalition := step ^ step>>1; coalition != full {
			scoreByCoalition[coalition] = scores[0]
			scores = scores[1:]
		}
	}
	scoreByCoalition[0] = emptyScore
	scoreByCoalition[full] = fullScore
	// The weight of a coalition of s out of n players is s!(n-s-1)!/n!.
	weight := 1 / float64(p.playerCount)
	var weightBySize [MaxExactPlayers]float64
	for size := range p.playerCount {
		weightBySize[size] = weight
		weight *= float64(size+1) / float64(max(p.playerCount-size-1, 1))
	}
	for coalition := range full {
		weight := weightBySize[bits.OnesCount(coalition)]
		for absent := full &^ coalition; absent != 0; absent &= absent - 1 {
			player := bits.TrailingZeros(absent)
			values[player] += weight * (scoreByCoalition[coalition|1<<player] - scoreByCoalition[coalition])
		}
	}
	return scores
}

// EstimateByBisection is RequestScores and Estimate for over MaxPlanPlayers players,
// with at most 2*MaxPlanPlayers scores. It follows one pair of permutations, but
// scores only the boundaries of the groups that Bisect measures. collectScores
// returns the scores that were requested since its last call.
func EstimateByBisection(values []float64, game Game, collectScores func() ([]float64, error), emptyScore, fullScore float64) error {
	playerCount := len(values)
	permutation := drawPermutations(playerCount, 1)[0]
	differenceByCut := map[int]float64{0: emptyScore - fullScore, playerCount: fullScore - emptyScore}
	isNewCut := make([]bool, playerCount)
	effects := make([]float64, playerCount)
	err := Bisect(effects, MaxPlanPlayers, func(groups []Group) error {
		var cuts []int
		clear(isNewCut)
		for _, group := range groups {
			if _, isKnown := differenceByCut[group.To]; !isKnown {
				cuts = append(cuts, group.To)
				isNewCut[group.To] = true
			}
		}
		walkPair(game, permutation, func(count int) bool { return isNewCut[count] })
		scores, err := collectScores()
		if err != nil {
			return err
		}
		for i, cut := range cuts {
			differenceByCut[cut] = scores[i] - scores[len(cuts)+i]
		}
		for i := range groups {
			groups[i].Effect = (differenceByCut[groups[i].To] - differenceByCut[groups[i].From]) / 2
		}
		return nil
	})
	for i, player := range permutation {
		values[player] = effects[i]
	}
	return err
}
