//go:build scale

// Package scale runs Feedline on what a large deployment has: Redis Cluster and
// Sentinel, Postgres replicas, PgBouncer, a load balancer and a CDN. Each is a
// real process on loopback, started by the test that needs it.
package scale

import (
	"testing"

	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
