package model

import "github.com/arrowfit/arrowfit/learner/api"

// migrateFormat1 completes a model that was read from a file of format 1. That
// format's header is a subset of format 2's: it has dense inputs, and no tables.
func migrateFormat1(m *Model) {
	m.Training.Preset = api.DefaultPreset
	if m.Checkpoint != nil {
		m.Checkpoint.IsFormat1 = true
	}
}
