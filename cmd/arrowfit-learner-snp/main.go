// Command arrowfit-learner-snp is the plugin that arrowfit starts for the snp learner.
package main

import (
	"github.com/arrowfit/arrowfit/learner"
	"github.com/arrowfit/arrowfit/plugins/snp"
)

func main() { learner.Serve(snp.New()) }
