// Command feedctl loads, inspects and repairs a Feedline.
package main

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/internal/store"
)

const description = `Loads, inspects and repairs a Feedline.

It takes the server's settings from the environment. With DATABASE_URL and
REDIS_URL unset, it uses the stores of the server running in FEEDLINE_DATA_DIR.`

type cli struct {
	Status  statusCmd  `cmd:"" help:"Show the backlog, the workers and the state of the cache."`
	Verify  verifyCmd  `cmd:"" help:"Compare cached timelines with Postgres. Exits 1 on drift."`
	Inspect inspectCmd `cmd:"" help:"List a user's cached timeline as post ids."`
	Trim    trimCmd    `cmd:"" help:"Cut timelines to the cap."`
	Evict   evictCmd   `cmd:"" help:"Remove cached timelines, and keys that no read can use."`
	Reset   resetCmd   `cmd:"" help:"Drop the whole cache. Reads rebuild it."`
	Migrate migrateCmd `cmd:"" help:"Create or upgrade the schema, as the server does when it starts."`
	Demo    demoCmd    `cmd:"" help:"Fill an empty instance with a small generated network."`
	Import  importCmd  `cmd:"" help:"Load follows, posts, mutes, blocks or an export from a file."`
	Export  exportCmd  `cmd:"" help:"Write everything, or what is one user's, as JSON Lines."`
	Explain explainCmd `cmd:"" help:"Say why a post is or is not in a user's timeline."`
	Token   tokenCmd   `cmd:"" help:"Make a reader token, signed with FEEDLINE_JWT_SECRET."`

	Version kong.VersionFlag `help:"Print the version."`
}

// connected runs job against the stores.
func connected(ctx context.Context, access store.Access, job func(*app.App) error) error {
	a, err := app.Connect(ctx, access)
	if err != nil {
		return err
	}
	defer a.Close()
	return job(a)
}

// withStore runs job against Postgres alone.
func withStore(ctx context.Context, access store.Access, job func(*store.Store) error) error {
	s, err := app.ConnectStore(ctx, access)
	if err != nil {
		return err
	}
	defer s.Close()
	return job(s)
}

func main() { app.Main("feedctl", description, new(cli)) }
