package main

import "testing"

func TestOptionTablesAreCurrent(t *testing.T) {
	if stored, current, err := versions(); err != nil || stored != current {
		t.Errorf("run go generate ./internal/learnerdocs (error: %v)", err)
	}
}

func TestEveryOptionHasHelp(t *testing.T) {
	for _, l := range builtIn {
		for _, option := range l.Describe().Options {
			if option.Help == "" {
				t.Errorf("option %s of %s has no help", option.Name, l.Describe().Name)
			}
		}
	}
}
