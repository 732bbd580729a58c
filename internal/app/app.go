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
	"github.com/feedline/feedline/internal/users"
	"github.com/feedline/feedline/internal/writer"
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
	Activity  *users.Activity
	Timelines *timeline.Service
	Writer    *writer.Service

	stopLog func()
}

// Open connects to the stores that cfg names. The caller must Close the App.
func Open(ctx context.Context, cfg config.Config, access store.Access, logger *slog.Logger) (a *App, err error) {
	a = &App{Config: cfg, Logger: logger, Metrics: metrics.New(), Activity: new(users.Activity)}
	if a.Cache, err = cache.Open(cfg); err != nil {
		return nil, err
	}
	if a.Store, err = store.Open(ctx, cfg, access, logger); err != nil {
		_ = a.Cache.Close()
		return nil, err
	}
	if a.Log, err = recent.Open(ctx, a.Store, a.LogSettings(), a.Metrics, logger); err != nil {
		a.closeStores()
		return nil, fmt.Errorf("load the change log: %w", err)
	}
	a.Store.ExtendOnCommit(a.Log)
	a.Metrics.ObserveReplicas(a.Store.ReplicaReads)
	a.Timelines = timeline.New(a.Store, a.Cache, a.Log, a.Activity, a.TimelineSettings(), a.Metrics)
	a.Writer = writer.New(a.Store, a.Log, a.Activity)
	a.stopLog = background(a.Log.Run)
	return a, nil
}

// LogSettings picks the settings of the recent log.
func (a *App) LogSettings() recent.Settings {
	c := a.Config
	return recent.Settings{
		RecentChanges: c.RecentChanges, PostCacheBytes: int64(c.PostCache),
		TimelineCap: c.TimelineCap, TimelineTTL: c.TimelineTTL,
	}
}

// TimelineSettings picks the settings of reads. There are twice as many rebuilds
// as the store runs at once, so that Postgres stays busy while others publish.
func (a *App) TimelineSettings() timeline.Settings {
	c := a.Config
	return timeline.Settings{
		Cap: c.TimelineCap, RepostWindow: c.RepostWindow, Queries: c.ReadConns, ReaderCacheBytes: int64(c.ReaderCache),
	}
}

// Connect is Open for a command.
func Connect(ctx context.Context, access store.Access, adjustments ...func(*config.Config)) (*App, error) {
	cfg, err := commandConfig()
	if err != nil {
		return nil, err
	}
	// A read can turn to Postgres when Redis is slow. A job can only wait.
	cfg.RedisTimeout = max(cfg.RedisTimeout, 2*time.Second)
	for _, adjust := range adjustments {
		adjust(&cfg)
	}
	return Open(ctx, cfg, access, commandLogger(max(cfg.LogLevel, slog.LevelError)))
}

// ConnectStore is Connect for a command that needs neither Redis nor the change log. The caller must Close the Store.
func ConnectStore(ctx context.Context, access store.Access) (*store.Store, error) {
	cfg, err := commandConfig()
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, cfg, access, commandLogger(cfg.LogLevel))
}

// commandConfig reads the environment. With no store URLs there, it uses those of the server in the data folder.
func commandConfig() (config.Config, error) {
	cfg, err := config.Load(os.Environ())
	if err == nil && cfg.Private() {
		cfg.DatabaseURL, cfg.RedisURL, err = local.Find(cfg.DataDir)
	}
	return cfg, err
}

func commandLogger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

// Close disconnects from the stores.
func (a *App) Close() {
	a.stopLog()
	a.Timelines.Close()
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
