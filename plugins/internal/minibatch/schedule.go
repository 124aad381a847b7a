package minibatch

// schedule gives the factor of the learning rates at each step. It moves linearly
// from startFactor at startStep to endFactor at endStep, after a linear warm-up.
type schedule struct {
	startStep, endStep     int64
	startFactor, endFactor float64
	warmUpSteps            float64
}

func (s schedule) getFactor(step int64) float64 {
	done := float64(step - s.startStep)
	factor := s.startFactor + (s.endFactor-s.startFactor)*done/float64(s.endStep-s.startStep)
	return factor * min(1, (done+1)/max(s.warmUpSteps, 1))
}
