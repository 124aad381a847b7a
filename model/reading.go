package model

// Reading records how the training data was read, so that other data is read alike.
type Reading struct {
	// NAValues are the strings and numbers that count as missing.
	NAValues []string `json:"na_values,omitempty"`
	// TimeZones has the zone of each timestamp column, or "" for local times.
	TimeZones map[string]string `json:"time_zones,omitempty"`
}
