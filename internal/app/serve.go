package app

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/feedline/feedline/internal/api"
	"github.com/feedline/feedline/internal/cdn"
	"github.com/feedline/feedline/internal/onewrite"
	"github.com/feedline/feedline/internal/stream"
	"github.com/feedline/feedline/internal/users"
)

const shutdownTimeout = 15 * time.Second

// NewAPI builds the routes. Its streams work while their hub runs.
func (a *App) NewAPI(ctx context.Context) *api.API {
	c := a.Config
	settings := stream.Settings{MaxStreams: c.MaxStreams, MaxUserStreams: c.MaxUserStreams, Heartbeat: c.Heartbeat}
	return api.New(ctx, api.Services{
		Timelines: a.Timelines, Users: users.New(a.Store, a.Log), Writer: a.Writer, Log: a.Log,
		Streams: stream.NewHub(a.Timelines, a.Log, a.Store, settings, a.Metrics, a.Logger),
	}, c, a.Metrics, a.Logger)
}

// Serve answers requests on listener, and runs the workers and the upkeep,
// until ctx ends. Then it drains, and lets the requests under way finish.
func (a *App) Serve(ctx context.Context, listener net.Listener) error {
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	routes := a.NewAPI(serving)
	defer background(append(a.upkeep(), a.Fanout().Run)...)()
	for _, purger := range a.Purgers() {
		defer background(cdn.NewConsumer(a.Store, purger, a.Metrics, a.Logger).Run)()
	}
	endStreams := background(routes.Streams.Run)
	defer endStreams()

	server := routes.Server()
	failed := make(chan error, 1)
	go func() { failed <- onewrite.Serve(server, listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	a.Logger.Info("shutting down")
	routes.Drain()
	time.Sleep(a.Config.Drain)
	endStreams()
	finishing, cancel := context.WithTimeout(serving, shutdownTimeout)
	defer cancel()
	if err := server.Shutdown(finishing); err != nil {
		return errors.Join(err, server.Close())
	}
	_ = a.Activity.Save(finishing, a.Store) // only a hint for backfill
	return nil
}
