// Package attribution divides an effect between the members of a set, such as a
// score between columns, with a bounded number of measurements.
package attribution

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// Group is the members From..To-1, and their joint effect.
type Group struct {
	From, To int
	Effect   float64
}

// Bisect writes the effect of each member to effects. It passes measure at most
// maxGroups groups in all, in ascending order within a call, to set their Effect.
//
// If there are no more members than that, each is measured alone. Otherwise a beam
// search halves the groups of largest absolute effect until single members remain,
// and the members of every other group share its effect equally. maxGroups must be at least 64.
func Bisect(effects []float64, maxGroups int, measure func([]Group) error) error {
	memberCount := len(effects)
	groupCount := memberCount
	if memberCount > maxGroups {
		groupCount = maxGroups / 4
	}
	groups := make([]Group, groupCount)
	for i := range groups {
		groups[i] = Group{From: memberCount * i / groupCount, To: memberCount * (i + 1) / groupCount}
	}
	remainingGroups := maxGroups
	for len(groups) > 0 {
		if err := measure(groups); err != nil {
			return err
		}
		remainingGroups -= len(groups)
		for _, group := range groups {
			for member := group.From; member < group.To; member++ {
				effects[member] = group.Effect / float64(group.To-group.From)
			}
		}
		groups = splitLargest(groups, remainingGroups)
	}
	return nil
}

// splitLargest returns the halves of as many groups as can be halved down to single
// members within remainingGroups measurements.
func splitLargest(groups []Group, remainingGroups int) (halves []Group) {
	groups = slices.DeleteFunc(groups, func(group Group) bool { return group.To-group.From == 1 })
	roundCount := 1
	for _, group := range groups {
		roundCount = max(roundCount, bits.Len(uint(group.To-group.From-1)))
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(math.Abs(b.Effect), math.Abs(a.Effect)) })
	for _, group := range groups[:min(len(groups), remainingGroups/2/roundCount)] {
		middle := (group.From + group.To) / 2
		halves = append(halves, Group{From: group.From, To: middle}, Group{From: middle, To: group.To})
	}
	slices.SortFunc(halves, func(a, b Group) int { return cmp.Compare(a.From, b.From) })
	return halves
}
