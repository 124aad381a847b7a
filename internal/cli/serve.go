package cli

import (
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/arrowfit/arrowfit/internal/server"
)

const maxBodyLimit = 1 << 30

func (a *app) serveCommand() *cobra.Command {
	var options server.Options
	var maxBody string
	command := &cobra.Command{
		Use:   "serve MODEL",
		Short: "Answer predictions over HTTP",
		Long: `Answer predictions over HTTP, with MLflow's scoring protocol.

POST /invocations takes JSON (dataframe_records or dataframe_split), CSV or an Arrow stream.
GET /ping reports health, and GET /metrics has Prometheus metrics.
A model file that is replaced is reloaded. SIGTERM finishes the requests in progress.
If ` + server.TokenVariable + ` is set, clients must send it as a bearer token.`,
		Example: `  arrowfit serve churn.afm --probabilities
  curl localhost:8080/invocations --json '{"dataframe_records": [{"age": 39, "plan": "basic"}]}'`,
		Args: needArgs("MODEL"),
	}
	flags := command.Flags()
	flags.StringVar(&options.Address, "listen", "127.0.0.1:8080", "the `address` to listen on; port 0 takes a free one")
	flags.BoolVar(&options.AllowUnauthenticated, "allow-unauthenticated", false, "need no token, even on an address that is not loopback")
	flags.StringVar(&maxBody, "max-body", humanize.IBytes(server.DefaultMaxBodyBytes), "the largest `size` of a request")
	flags.Int64Var(&options.MaxRequests, "max-requests", server.DefaultMaxRequests, "the most requests in progress")
	flags.DurationVar(&options.Timeout, "timeout", server.DefaultTimeout, "the most time to receive and score a request")
	addKeepFlag(command, &options.Predict.Keep)
	addPredictionFlags(command, &options.Predict)
	a.reading.declare(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		bodyBytes, err := humanize.ParseBytes(maxBody)
		if err != nil || bodyBytes == 0 || bodyBytes > maxBodyLimit {
			return usageErrorf("--max-body %q: give a size of at most %s, such as 64MiB", maxBody, humanize.IBytes(maxBodyLimit))
		}
		if options.MaxRequests <= 0 {
			return usageErrorf("--max-requests %d: it must be above 0", options.MaxRequests)
		}
		if options.Timeout <= 0 {
			return usageErrorf("--timeout %s: it must be above 0", options.Timeout)
		}
		options.MaxBodyBytes = int64(bodyBytes)
		options.ModelPath = args[0]
		options.FormatError = formatError
		options.Token = strings.TrimSpace(os.Getenv(server.TokenVariable))
		options.Predict.Config = a.config
		return a.runServer(command, options)
	}
	return command
}

func (a *app) runServer(command *cobra.Command, options server.Options) error {
	// Plugins inherit the environment, and have no use for the token.
	if err := os.Unsetenv(server.TokenVariable); err != nil {
		return err
	}
	s, err := server.Open(command.Context(), options)
	if err != nil {
		return err
	}
	defer s.Close()
	a.cancelForcedExit() // draining has its own time limit
	result := struct {
		Model string `json:"model"`
		URL   string `json:"url"`
	}{options.ModelPath, s.GetURL()}
	if err := a.print(os.Stdout, result, func(p page) { p.linef("Serving %s at %s", result.Model, result.URL) }); err != nil {
		return err
	}
	return s.Run(command.Context())
}
