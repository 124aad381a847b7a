package minibatch

import "time"

// probePeriod is how many intervals pass between trials of another thread count.
const probePeriod = 12

// threadCountTuner finds how many threads train fastest, by timing intervals of
// steps. More are not always faster: the host needs cores too, and on some machines
// weights take longer to cross between two cores than to be processed by one.
type threadCountTuner struct {
	threadCounts []int     // the choices, in descending order
	rowSeconds   []float64 // the recent seconds per row of each, or 0 if it is untried
	bestIndex    int

	// The interval under way.
	intervalCount, currentIndex, rowCount int
	start                                 time.Time
}

func newThreadCountTuner(maxThreadCount int) *threadCountTuner {
	t := &threadCountTuner{}
	for threadCount := maxThreadCount; threadCount > 0; threadCount /= 2 {
		t.threadCounts = append(t.threadCounts, threadCount)
	}
	t.rowSeconds = make([]float64, len(t.threadCounts))
	return t
}

// chooseThreadCount returns the number of threads for an interval that starts now.
func (t *threadCountTuner) chooseThreadCount(rowCount int, now time.Time) int {
	if t.intervalCount > 1 { // The first interval runs on cold caches.
		t.recordInterval(now.Sub(t.start).Seconds() / float64(t.rowCount))
	}
	t.currentIndex = t.bestIndex
	t.rowCount = rowCount
	t.start = now
	t.intervalCount++
	if t.intervalCount%probePeriod == probePeriod/2 {
		direction := 1 - 2*(t.intervalCount/probePeriod%2)
		if !t.isChoice(t.bestIndex + direction) {
			direction = -direction
		}
		if t.isChoice(t.bestIndex + direction) {
			t.currentIndex += direction
		}
	}
	return t.threadCounts[t.currentIndex]
}

func (t *threadCountTuner) recordInterval(rowSeconds float64) {
	if previous := t.rowSeconds[t.currentIndex]; previous > 0 {
		// The limit discounts a pause, such as one for a checkpoint.
		rowSeconds = (previous + min(rowSeconds, 1.5*previous)) / 2
	}
	t.rowSeconds[t.currentIndex] = rowSeconds
	for _, other := range []int{t.bestIndex - 1, t.bestIndex + 1} {
		if t.isChoice(other) && t.rowSeconds[other] > 0 && t.rowSeconds[other] < t.rowSeconds[t.bestIndex] {
			t.bestIndex = other
		}
	}
}

func (t *threadCountTuner) isChoice(index int) bool { return index >= 0 && index < len(t.threadCounts) }
