// Command bench measures Feedline against its targets and against the usual alternatives.
package main

import (
	"context"
	"os"
	"strings"

	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/test/bench"
)

const description = `Measures Feedline against its targets and against the usual alternatives.

Run it inside the checkout, on a quiet machine. It builds the programs, and
starts its own Postgres and Redis. The scenarios are:

`

type cli struct{ bench.Options }

func (c *cli) Run(ctx context.Context) error { return bench.Run(ctx, c.Options, os.Stdout) }

func main() {
	bench.ServeBaselinesIfAsked()
	app.Main("bench", description+strings.Join(bench.Scenarios(), ", "), new(cli))
}
