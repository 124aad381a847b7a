// Package version holds the release number that the host and the built-in
// learners report.
package version

// Number is the current release.
const Number = "0.1.0"
