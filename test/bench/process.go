package bench

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

func (t *trial) buildPrograms() {
	goMod, err := exec.CommandContext(t.ctx, "go", "env", "GOMOD").Output()
	t.must(err)
	t.root = filepath.Dir(strings.TrimSpace(string(goMod)))
	t.report.progress("building the programs")
	build := exec.CommandContext(t.ctx, "go", "build", "-o", t.program("")+"/", "./cmd/server", "./cmd/feedctl", "./cmd/backfill")
	build.Dir = t.root
	out, err := build.CombinedOutput()
	t.require(err == nil, "build the programs, which needs Feedline's checkout as the working folder: %v: %s", err, out)
}

func (r *rig) program(name string) string { return filepath.Join(r.Dir, "bin", name) }

// environ names the stores and the key. Every other setting has its default.
func (r *rig) environ(db database, settings ...string) []string {
	return append([]string{
		"DATABASE_URL=" + r.postgres.DatabaseURL(string(db)), "REDIS_URL=" + r.redis.URL(), "FEEDLINE_API_KEY=" + r.key,
	}, settings...)
}

// command runs a program to its successful end, and returns how long it took.
func (t *trial) command(db database, program string, args ...string) time.Duration {
	return t.commandWith(t.environ(db), program, args...)
}

func (t *trial) commandWith(environ []string, program string, args ...string) time.Duration {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.ctx, t.program(program), args...)
	cmd.Env, cmd.Stderr = environ, &stderr
	return timed(func() {
		err := cmd.Run()
		t.require(err == nil, "%s %s: %v: %.2000s", program, strings.Join(args, " "), err, &stderr)
	})
}

// process is an HTTP server in a process of its own.
type process struct {
	addr, key string
	stop      func() error
}

// start runs a server on a free loopback port until it is stopped or the trial ends.
func (t *trial) start(path string, environ []string) *process {
	listener, err := new(net.ListenConfig).Listen(t.ctx, "tcp", "127.0.0.1:0")
	t.must(err)
	p := &process{addr: listener.Addr().String(), key: t.key}
	t.must(listener.Close())

	var stderr bytes.Buffer
	cmd := exec.Command(path) //nolint:noctx // stop ends it in order, after its profile is in
	cmd.Env, cmd.Stderr = append([]string{"FEEDLINE_ADDR=" + p.addr}, environ...), &stderr
	t.must(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	p.stop = sync.OnceValue(func() error {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
		defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		if err := <-ended; err != nil {
			return fmt.Errorf("%s: %w: %s", filepath.Base(path), err, stderr.Bytes()[max(0, stderr.Len()-2000):])
		}
		return nil
	})
	t.cleanup(p.stop)
	t.await(filepath.Base(path)+" to be ready", func() bool {
		t.require(len(ended) == 0, "%s ended as it started", filepath.Base(path))
		_, err := p.fetch(t.ctx, "GET", "/readyz", "")
		return err == nil
	})
	return p
}

// Settings that scenarios give a server, and a metric that they read.
const (
	noReaderCache   = "FEEDLINE_READER_CACHE=0"
	noWorkers       = "FEEDLINE_WORKERS=0"
	readerCacheHits = "feedline_reader_cache_hits_total"
)

// server is cmd/server.
type server struct{ *process }

func (t *trial) serve(db database, settings ...string) server {
	return server{t.start(t.program("server"), t.environ(db, settings...))}
}

// metric reads one unlabelled series.
func (t *trial) metric(s server, name string) float64 {
	_, rest, found := strings.Cut(string(t.call(s.process, "GET", "/metrics", "").body), "\n"+name+" ")
	t.require(found, "/metrics has no %s", name)
	number, _, _ := strings.Cut(rest, "\n")
	v, err := strconv.ParseFloat(number, 64)
	t.must(err)
	return v
}

// profile records the server's CPU from now to the end of the trial, if the run asks for that.
func (t *trial) profile(s server) { t.profileAs(s, t.name) }

func (t *trial) profileAs(s server, name string) {
	if t.Profile == "" {
		return
	}
	t.must(os.MkdirAll(t.Profile, 0o755))
	c, err := dial(t.ctx, s.addr)
	t.must(err)
	_, err = c.Write(s.request("GET", "/debug/pprof/profile?seconds=3600", ""))
	t.must(err)
	t.cleanup(func() error {
		defer c.Close()
		// The server ends a profile when its client stops sending, and still sends what it has.
		if err := errors.Join(c.CloseWrite(), c.SetDeadline(time.Now().Add(requestTimeout))); err != nil {
			return err
		}
		response, err := http.ReadResponse(bufio.NewReader(c), nil)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			return errors.Join(err, fmt.Errorf("the profile came as %s", response.Status))
		}
		return os.WriteFile(filepath.Join(t.Profile, strings.ReplaceAll(name, " ", "-")+".pprof"), body, 0o644)
	})
}
