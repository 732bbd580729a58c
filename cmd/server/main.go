// Command server is the Feedline service.
package main

import (
	"context"
	"os"

	"github.com/alecthomas/kong"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/app"
)

const description = `Serves home timelines over HTTP, and fans posts out to them.

Settings come from the environment. The main ones:

  DATABASE_URL, REDIS_URL  the stores; with neither, private ones run in FEEDLINE_DATA_DIR
  FEEDLINE_DATA_DIR        .feedline
  FEEDLINE_API_KEY         the service key; generated for private stores
  FEEDLINE_ADDR            127.0.0.1:8080
  FEEDLINE_WORKERS         fan-out workers in this process: 1, or 0 for none

docs/settings.md lists them all.`

type cli struct {
	Health  bool             `help:"Exit 0 if the server at FEEDLINE_ADDR is ready, and start nothing."`
	Version kong.VersionFlag `help:"Print the version."`
}

func (c *cli) Run(ctx context.Context) error {
	cfg, err := config.Load(os.Environ())
	if err != nil {
		return err
	}
	if c.Health {
		return app.CheckHealth(ctx, cfg)
	}
	return app.RunServer(ctx, cfg)
}

func main() { app.Main("feedline-server", description, new(cli)) }
