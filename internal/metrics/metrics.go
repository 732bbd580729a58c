// Package metrics declares what Feedline reports to Prometheus.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics are one process's instruments. No label holds a user's or a post's id.
type Metrics struct {
	Registry *prometheus.Registry

	Requests *prometheus.HistogramVec

	TimelineHits, TimelineMisses, RedisErrors prometheus.Counter
	Rebuilds, CollapsedMisses, ShedReads      prometheus.Counter
	ReaderCacheHits, PostHits, PostMisses     prometheus.Counter
	Deliveries, Resets, DroppedStreams        prometheus.Counter
	PurgedKeys, PurgeErrors                   prometheus.Counter
	Backlog, Streams                          prometheus.Gauge
}

// New registers every instrument in a registry of its own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Namespace: "feedline", Name: name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Namespace: "feedline", Name: name, Help: help})
	}
	return &Metrics{
		Registry: registry,
		Requests: with.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: "feedline", Name: "request_duration_seconds", Help: "HTTP requests by route, status and page source.",
			Buckets: []float64{.00025, .001, .0025, .005, .01, .02, .05, .1, .2, .5, 1, 5},
		}, []string{"method", "route", "status", "source"}),

		TimelineHits:    counter("timeline_hits_total", "Reads that found a usable timeline in this process or in Redis."),
		ReaderCacheHits: counter("reader_cache_hits_total", "Of those, the reads that found it in this process."),
		TimelineMisses:  counter("timeline_misses_total", "Reads that found none, or could not ask."),
		RedisErrors:     counter("redis_errors_total", "Redis calls that failed or that the breaker refused."),
		Rebuilds:        counter("rebuilds_total", "Timelines read from Postgres after a miss."),
		CollapsedMisses: counter("collapsed_misses_total", "Misses that shared another read's rebuild."),
		ShedReads:       counter("shed_reads_total", "Reads answered 503 because Postgres was at capacity."),
		PostHits:        counter("post_hits_total", "Posts hydrated from this process's memory."),
		PostMisses:      counter("post_misses_total", "Posts loaded from Postgres."),
		Deliveries:      counter("deliveries_total", "Ranks added to warm timelines by this process's workers."),
		Resets:          counter("log_resets_total", "Times this process lost its place in the log and reloaded."),
		DroppedStreams:  counter("dropped_streams_total", "Streams closed because the client stopped reading."),
		PurgedKeys:      counter("cdn_purged_keys_total", "Surrogate keys that this process purged, repeats included."),
		PurgeErrors:     counter("cdn_purge_errors_total", "Purge calls that failed, and will be tried again."),
		Backlog:         gauge("fanout_backlog_seconds", "How long this process's furthest-behind worker has had changes waiting."),
		Streams:         gauge("streams", "Open live streams."),
	}
}

// ObserveLogLag reports the time since the process last saw the head of the log.
func (m *Metrics) ObserveLogLag(seconds func() float64) {
	m.Registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Namespace: "feedline", Name: "log_lag_seconds", Help: "Time since this process was last caught up with the change log.",
	}, seconds))
}

// ObserveReplicas reports what became of the reads sent to Postgres replicas.
func (m *Metrics) ObserveReplicas(reads func() (served, fellBack uint64)) {
	with := promauto.With(m.Registry)
	with.NewCounterFunc(prometheus.CounterOpts{
		Namespace: "feedline", Name: "replica_reads_total", Help: "Queries that a Postgres replica answered.",
	}, func() float64 { served, _ := reads(); return float64(served) })
	with.NewCounterFunc(prometheus.CounterOpts{
		Namespace: "feedline", Name: "replica_fallbacks_total", Help: "Queries repeated on the primary because a replica was behind or failed.",
	}, func() float64 { _, fellBack := reads(); return float64(fellBack) })
}
