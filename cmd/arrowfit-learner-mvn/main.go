// Command arrowfit-learner-mvn is the plugin that arrowfit starts for the mvn learner.
package main

import (
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/mvn"
)

func main() { learner.Serve(mvn.New()) }
