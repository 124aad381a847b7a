// Package protocolv1 is the Go form of learner.proto, version 1 of the protocol
// between arrowfit and its plugins. Plugins written in Go need only package learner.
package protocolv1

//go:generate go run -C ../generate . ../v1 arrowfit/learner/v1/learner.proto
