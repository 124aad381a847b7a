// Command arrowfit-learner-perceptron is the plugin that arrowfit starts for the perceptron learner.
package main

import (
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/perceptron"
)

func main() { learner.Serve(perceptron.New()) }
