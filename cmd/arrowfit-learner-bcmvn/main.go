// Command arrowfit-learner-bcmvn is the plugin that arrowfit starts for the bcmvn learner.
package main

import (
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/bcmvn"
)

func main() { learner.Serve(bcmvn.New()) }
