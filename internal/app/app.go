// Package app wires Feedline's parts together for the commands.
package app

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/internal/timeline"
)

// Version is set when a release is built.
var Version = "dev"

// App is a process connected to the stores and following the log.
type App struct {
	Config    config.Config
	Logger    *slog.Logger
	Metrics   *metrics.Metrics
	Store     *store.Store
	Cache     *cache.Cache
	Log       *recent.Log
	Timelines *timeline.Service

	stopLog func()
}

// Open connects to the stores that cfg names. The caller must Close the App.
func Open(ctx context.Context, cfg config.Config, logger *slog.Logger) (a *App, err error) {
	a = &App{Config: cfg, Logger: logger, Metrics: metrics.New()}
	if a.Cache, err = cache.Open(cfg); err != nil {
		return nil, err
	}
	if a.Store, err = store.Open(ctx, cfg); err != nil {
		_ = a.Cache.Close()
		return nil, err
	}
	if a.Log, err = recent.Open(ctx, a.Store, cfg, a.Metrics, logger); err != nil {
		a.closeStores()
		return nil, fmt.Errorf("load the change log: %w", err)
	}
	a.Metrics.ObserveReplicas(a.Store.ReplicaReads)
	a.Timelines = timeline.New(a.Store, a.Cache, a.Log, cfg, a.Metrics)
	a.stopLog = background(a.Log.Run)
	return a, nil
}

// Connect is Open for a command: its settings come from the environment and,
// with no store URLs there, it uses those of the server in the data folder.
func Connect(ctx context.Context, adjustments ...func(*config.Config)) (*App, error) {
	cfg, err := config.Load(os.Environ())
	if err != nil {
		return nil, err
	}
	// A read can turn to Postgres when Redis is slow. A job can only wait.
	cfg.RedisTimeout = max(cfg.RedisTimeout, 2*time.Second)
	for _, adjust := range adjustments {
		adjust(&cfg)
	}
	if cfg.Private() {
		if cfg.DatabaseURL, cfg.RedisURL, err = local.Find(cfg.DataDir); err != nil {
			return nil, err
		}
	}
	return Open(ctx, cfg, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: max(cfg.LogLevel, slog.LevelError)})))
}

// Close disconnects from the stores.
func (a *App) Close() {
	a.stopLog()
	a.closeStores()
}

func (a *App) closeStores() {
	a.Store.Close()
	_ = a.Cache.Close()
}

// background starts loops, and returns what stops them and waits for them.
func background(loops ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}
