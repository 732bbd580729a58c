//go:build scale

package scale

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// runDaemon runs a program in the foreground until the test ends, and waits
// until it listens on addr. What it printed is shown if the test fails.
func runDaemon(t *testing.T, addr, program string, args ...string) {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		path = filepath.Join("/usr/sbin", program) // where Debian keeps daemons
	}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	cmd := exec.Command(path, args...)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		if printed, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s printed:\n%s", program, printed)
		}
		require.NoError(t, log.Close())
	})
	feedtest.Eventually(t, program+" to listen", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
}

// writeReadable makes a file that a daemon can read after it has dropped root.
func writeReadable(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(testenv.Dir(t), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// shippedConfig copies a file from deploy/ with nothing changed but the given pairs of old and new text.
func shippedConfig(t *testing.T, name string, pairs ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("..", "..", "deploy", name))
	require.NoError(t, err)
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, string(content), pairs[i])
	}
	return writeReadable(t, filepath.Base(name), strings.NewReplacer(pairs...).Replace(string(content)))
}
