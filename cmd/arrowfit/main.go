// Command arrowfit trains and applies models on Parquet, Arrow and CSV data.
package main

import (
	"os"

	"github.com/arrowfit/arrowfit/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
