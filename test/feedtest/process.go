package feedtest

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/testenv"
)

var built sync.Map // command name to func() (string, error)

// Binary builds cmd/name into the checkout's bin/test, once for each test
// binary. Go leaves a program that is up to date alone, so that is mostly free.
func Binary(t testing.TB, name string) string {
	t.Helper()
	once, _ := built.LoadOrStore(name, sync.OnceValues(func() (string, error) {
		goMod, err := exec.Command("go", "env", "GOMOD").Output()
		if err != nil {
			return "", err
		}
		root := filepath.Dir(strings.TrimSpace(string(goMod)))
		path := filepath.Join(root, "bin", "test", name)
		// The lock keeps another package's tests from running a half-written program.
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return "", err
		}
		lock := flock.New(path + ".lock")
		if err := lock.Lock(); err != nil {
			return "", err
		}
		defer func() { _ = lock.Unlock() }()
		if out, err := exec.Command("go", "build", "-o", path, filepath.Join(root, "cmd", name)).CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w: %s", err, out)
		}
		return path, nil
	}))
	path, err := once.(func() (string, error))()
	require.NoError(t, err)
	return path
}

// Command prepares cmd/name with only the given settings. It is killed when the test ends.
func Command(t testing.TB, env Env, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Binary(t, name), args...)
	cmd.Env = env.With("PATH=" + os.Getenv("PATH"))
	return cmd
}

// Result is what a command printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs cmd/name to its end.
func Run(t testing.TB, env Env, name string, args ...string) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := Command(t, env, name, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // the exit code tells
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Process is a server in a process of its own, which can be killed, frozen and started again.
type Process struct {
	*Client
	env Env
	cmd *exec.Cmd
}

// StartProcess runs cmd/server on a loopback port and waits until it is ready.
func StartProcess(t testing.TB, env Env) *Process {
	t.Helper()
	addr := fmt.Sprintf("127.0.0.1:%d", testenv.Port(t))
	p := &Process{Client: NewClient(t, "http://"+addr), env: append(Env{"FEEDLINE_LOG_LEVEL=warn"}, env...).With("FEEDLINE_ADDR=" + addr)}
	t.Cleanup(p.Kill)
	p.Restart()
	return p
}

// Restart kills the process if it runs, starts it on the same port, and waits until it is ready.
func (p *Process) Restart() {
	p.t.Helper()
	p.Kill()
	p.cmd = Command(p.t, p.env, "server")
	p.cmd.Stderr = p.t.Output()
	require.NoError(p.t, p.cmd.Start())
	Eventually(p.t, "the server to be ready", func() bool {
		response, err := p.Try(p.t.Context(), http.MethodGet, "/readyz", nil)
		return err == nil && response.Status == http.StatusOK
	})
}

// Signal sends the process a signal, such as SIGSTOP.
func (p *Process) Signal(sig syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(sig))
}

// Stop shuts the process down in order, and requires that to succeed.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	require.NoError(p.t, p.cmd.Wait())
}

// Kill is kill -9.
func (p *Process) Kill() {
	if p.cmd != nil && p.cmd.Process != nil && p.cmd.ProcessState == nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	}
}
