package app

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/feedline/feedline/internal/api"
	"github.com/feedline/feedline/internal/cdn"
	"github.com/feedline/feedline/internal/fanout"
	"github.com/feedline/feedline/internal/onewrite"
	"github.com/feedline/feedline/internal/stream"
)

const shutdownTimeout = 15 * time.Second

// Serve answers requests on listener, and runs the workers and the upkeep,
// until ctx ends. Then it drains, and lets the requests under way finish.
func (a *App) Serve(ctx context.Context, listener net.Listener) error {
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	hub := stream.NewHub(a.Timelines, a.Log, a.Store, a.Config, a.Metrics, a.Logger)
	routes := api.New(serving, a.Timelines, hub, a.Config, a.Metrics, a.Logger)
	workers := &fanout.Pool{Store: a.Store, Cache: a.Cache, Config: a.Config, Metrics: a.Metrics, Logger: a.Logger}
	defer background(append(a.upkeep(), workers.Run)...)()
	for _, purger := range cdn.Purgers(a.Config) {
		defer background(cdn.NewConsumer(a.Store, purger, a.Metrics, a.Logger).Run)()
	}
	endStreams := background(hub.Run)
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
	_ = a.Timelines.SaveActivity(finishing) // only a hint for backfill
	return nil
}
