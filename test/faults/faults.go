package faults

import (
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

// Fault harms a site, keeps it so for as long as makes a difference, and then
// restarts what it stopped. All other recovery is left to Feedline.
type Fault struct {
	Name        string
	Strike      func(*Site)
	OwnPostgres bool
}

// RestoredUnseen names the only fault that restarts the second server.
const RestoredUnseen = "Postgres restored with the servers down"

// All lists the faults, the slowest first.
var All = []Fault{
	{"Postgres frozen", (*Site).freezePostgres, true},
	{"Postgres restored", func(s *Site) { s.restorePostgres(s.replaceDatabase) }, true},
	{RestoredUnseen, func(s *Site) { s.restorePostgres(s.replaceDatabaseUnseen) }, true},
	{"Postgres failed over to a lagging standby", func(s *Site) { s.restorePostgres(s.promote) }, true},
	{"Postgres restarted", func(s *Site) { s.ok(s.postgres.Restart(s.t.Context())) }, true},
	{"Postgres killed", func(s *Site) { s.ok(s.postgres.Kill()); s.ok(s.postgres.Restart(s.t.Context())) }, true},
	{"server paused past pruning", (*Site).pauseServer, false},
	{"workers paused past pruning", (*Site).pauseWorkers, false},
	{"workers killed", func(s *Site) { s.without(s.Worker) }, false},
	{"server killed", func(s *Site) { s.without(s.Servers[0]) }, false},
	{"server killed in a rebuild", (*Site).killRebuild, false},
	{"writer frozen at the log lock", (*Site).freezeWriter, false},
	{"Redis frozen", (*Site).freezeRedis, false},
	{"Redis stopped", (*Site).stopRedis, false},
	{"Redis restarted from an old snapshot", (*Site).rollBackRedis, false},
	{"Redis out of memory", (*Site).starveRedis, false},
	{"Redis evicting keys", (*Site).evictKeys, false},
	{"Redis flushed", func(s *Site) { s.ok(s.keys.FlushAll(s.t.Context()).Err()) }, false},
	{"Redis without its scripts", func(s *Site) { s.ok(s.keys.ScriptFlush(s.t.Context()).Err()) }, false},
}

func (s *Site) without(process *feedtest.Process) {
	process.Kill()
	s.Work()
	process.Restart()
}

func (s *Site) killRebuild() {
	release := s.db.stallRebuilds()
	s.ok(s.keys.FlushAll(s.t.Context()).Err())
	var read sync.WaitGroup
	read.Go(func() {
		_, _ = s.Servers[0].Try(s.t.Context(), http.MethodGet, feedtest.TimelinePath("bystander", "", 1), nil)
	})
	s.until("a rebuild to stall", func() bool { return s.db.stalled("rebuild") > 0 })
	s.Servers[0].Kill()
	release()
	read.Wait()
	s.Servers[0].Restart()
}

func (s *Site) pauseServer() {
	const resets = "feedline_log_resets_total"
	paused := s.Servers[0]
	before := Metric(s.t, paused.Client, resets)
	paused.Signal(syscall.SIGSTOP)
	s.outrun(s.Servers[1])
	paused.Signal(syscall.SIGCONT)
	s.until("the server to reload the log", func() bool { return Metric(s.t, paused.Client, resets) > before })
}

func (s *Site) pauseWorkers() {
	s.Worker.Signal(syscall.SIGSTOP)
	s.outrun(s.Servers[0])
	s.Work()
	s.Worker.Signal(syscall.SIGCONT)
}

// freezeWriter freezes a server whose write is queued for the log lock, and then lets it have the lock.
func (s *Site) freezeWriter() {
	var writes sync.WaitGroup
	release := s.db.hold(feedtest.LockLog)
	for _, server := range s.Servers {
		writes.Go(func() {
			_, _ = server.Try(s.t.Context(), http.MethodPost, "/v1/posts", feedtest.Object{"author": "bystander"})
		})
	}
	s.until("both servers to wait for the log lock", func() bool { return s.db.stalled("write") >= 2 })
	s.Servers[0].Signal(syscall.SIGSTOP)
	release()
	for range 3 {
		s.Servers[1].Create(feedtest.Object{"author": "bystander"})
	}
	s.Servers[0].Signal(syscall.SIGCONT)
	writes.Wait()
}

func (s *Site) freezeRedis() {
	s.ok(s.redis.Signal(syscall.SIGSTOP))
	s.Work()
	s.ok(s.redis.Signal(syscall.SIGCONT))
}

func (s *Site) stopRedis() {
	s.ok(s.redis.Stop())
	s.Work()
	s.ok(s.redis.Restart(s.t.Context()))
}

func (s *Site) rollBackRedis() {
	s.ok(s.keys.Save(s.t.Context()).Err())
	s.Work()
	s.ok(s.redis.Kill())
	s.ok(s.redis.Restart(s.t.Context()))
}

func (s *Site) starveRedis() {
	s.ok(s.keys.ConfigSet(s.t.Context(), "maxmemory", "1").Err())
	require.ErrorContains(s.t, s.keys.Set(s.t.Context(), "probe", "", 0).Err(), "OOM")
	s.Work()
	s.ok(s.keys.ConfigSet(s.t.Context(), "maxmemory", "0").Err())
}

func (s *Site) evictKeys() {
	before := s.Load.Tally().Pages
	s.until("pages amid evictions", func() bool {
		s.ok(s.keys.Del(s.t.Context(), s.keys.RandomKey(s.t.Context()).Val()).Err())
		return s.Load.Tally().Pages > before+300
	})
}

// freezePostgres lasts until the servers refuse to answer from memory.
func (s *Site) freezePostgres() {
	s.ok(s.postgres.Signal(syscall.SIGSTOP))
	for _, server := range s.Servers {
		s.until("the server not to be ready", func() bool { return server.Do(http.MethodGet, "/readyz", nil).Status != http.StatusOK })
		server.Must(http.StatusServiceUnavailable, http.MethodGet, feedtest.TimelinePath("bystander", "", 1), nil)
	}
	s.ok(s.postgres.Signal(syscall.SIGCONT))
}

// restorePostgres loses the writes made since a backup, while Redis keeps them.
func (s *Site) restorePostgres(restore func(backup string)) {
	dir := filepath.Join(s.dir, "backup")
	var rewind func()
	s.Load.Paused(func() {
		s.ok(s.postgres.BaseBackup(s.t.Context(), dir, "--no-sync"))
		rewind = s.Load.Mark()
	})
	s.Work()
	s.Load.Paused(func() {
		restore(filepath.Join(dir, "postgres"))
		rewind()
		// A server may answer from memory for a few seconds without Postgres, so wait for each to be in touch again.
		position := s.write(s.Servers[0])
		for _, server := range s.Servers {
			s.until("the server to reach the new history", func() bool {
				return server.With("Feedline-Min-Position", position).Do(http.MethodGet, "/v1/users/bystander/posts", nil).Status == http.StatusOK
			})
		}
	})
}

// replaceDatabase keeps the WAL timeline and every oid: only the vanished positions give it away.
func (s *Site) replaceDatabase(backup string) {
	data := filepath.Join(s.dir, "postgres")
	s.ok(s.postgres.Kill())
	s.ok(os.RemoveAll(data))
	s.ok(os.Rename(backup, data))
	s.ok(s.postgres.Restart(s.t.Context()))
}

// replaceDatabaseUnseen leaves no process that remembers the lost positions. Only Redis does.
func (s *Site) replaceDatabaseUnseen(backup string) {
	processes := append(s.Servers[:], s.Worker)
	for _, process := range processes {
		process.Kill()
	}
	s.replaceDatabase(backup)
	for _, process := range processes {
		process.Restart()
	}
}

func (s *Site) promote(backup string) {
	s.ok(os.WriteFile(filepath.Join(backup, "standby.signal"), nil, 0o666)) //nolint:gosec // Postgres may run as another user
	s.ok(os.Chmod(filepath.Join(backup, "standby.signal"), 0o666))          //nolint:gosec // as above
	s.replaceDatabase(backup)
	_, err := s.postgres.Run(s.t.Context(), "pg_ctl", "promote")
	s.ok(err)
}
