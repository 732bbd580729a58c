// Package timeline serves pages and takes writes. A page is a stored timeline
// plus the end of the log, hydrated and filtered: start at page.go.
package timeline

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/store"
)

// Service is Feedline's behaviour, apart from any transport.
type Service struct {
	store   *store.Store
	cache   *cache.Cache
	log     *recent.Log
	cfg     config.Config
	metrics *metrics.Metrics

	flights singleflight.Group
	landed  [feed.Partitions]atomic.Uint32 // counts finished rebuilds
	margin  margin
	active  activity
}

// New makes a Service. The caller keeps log running.
func New(s *store.Store, c *cache.Cache, log *recent.Log, cfg config.Config, m *metrics.Metrics) *Service {
	return &Service{store: s, cache: c, log: log, cfg: cfg, metrics: m}
}

// Ready returns nil if the process can serve reads, and else why not. Redis has no part in that.
func (s *Service) Ready() error { return s.log.Ready() }

// Reach makes the reads that follow see the write at position, from any server.
func (s *Service) Reach(ctx context.Context, position feed.Position) error {
	return s.log.Reach(ctx, position)
}

// Revoked reports whether an erasure has revoked a token of the user's. It knows of every erasure that a read before it has seen.
func (s *Service) Revoked(ctx context.Context, user feed.UserID, issued time.Time) (bool, error) {
	_, err := s.log.Current(ctx)
	return feed.Revoked(issued, s.log.ErasedAt(user.Hash())) || feed.Revoked(issued, s.log.ErasedAt(feed.EveryUser)), err
}
