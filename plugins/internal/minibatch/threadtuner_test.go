package minibatch

import (
	"testing"
	"time"
)

func TestTunerFollowsTheFastestThreadCount(t *testing.T) {
	tuner, now := newThreadCountTuner(16), time.Unix(0, 0)
	for _, fastest := range []int{4, 1, 16} {
		hits := 0
		for interval := range 400 {
			threads := tuner.chooseThreadCount(100, now)
			now = now.Add(time.Duration(max(threads, fastest)/min(threads, fastest)) * time.Millisecond)
			if interval == 350 {
				now = now.Add(time.Minute)
			}
			if interval >= 300 && threads == fastest {
				hits++
			}
		}
		if hits < 75 {
			t.Errorf("%d of the last 100 intervals had %d threads", hits, fastest)
		}
	}
}
