package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// stopSignal is an orderly shutdown to both stores, and waits for no client.
	stopSignal  = syscall.SIGINT
	stopTimeout = time.Minute
)

// daemon is what the two stores share: a server process that can be stopped,
// killed, frozen and started again at the same address.
type daemon struct {
	folder  string // its files; its log and pid file lie beside it
	sockets socketFolder
	// command prepares a run. No process of the previous one is left.
	command func(previous int) (*exec.Cmd, error)
	ready   func(context.Context) error

	mu  sync.Mutex
	run *process // nil when stopped
}

// Restart stops the store if it is running, starts it on the same folder and
// address, and waits until it answers.
func (d *daemon) Restart(ctx context.Context) error {
	if err := d.Stop(); err != nil {
		return err
	}
	run, err := d.launch(ctx)
	if err != nil {
		return err
	}
	if err := d.awaitReady(ctx, run); err != nil {
		return errors.Join(fmt.Errorf("%w; %s ends:\n%s", err, d.LogPath(), tail(d.LogPath())), d.Stop())
	}
	return nil
}

// Stop shuts the store down in order, even a frozen one, and waits for it.
// It does nothing to a store that has stopped.
func (d *daemon) Stop() error { return d.end(askToStop) }

// Kill ends all of the store's processes at once, as a crash would.
func (d *daemon) Kill() error { return d.end(killFamily) }

// Signal sends sig to all of the store's processes.
func (d *daemon) Signal(sig syscall.Signal) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.run == nil || d.run.ended() {
		return fmt.Errorf("signal %s: %w", d.folder, os.ErrProcessDone)
	}
	return signalFamily(d.run.pid, sig)
}

// LogPath is the file that takes the store's output.
func (d *daemon) LogPath() string { return d.folder + ".log" }

func (d *daemon) launch(ctx context.Context) (*process, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	pidFile, previous, err := claimPidFile(ctx, d.folder+".pid")
	if err != nil {
		return nil, err
	}
	defer pidFile.Close()
	if err := d.sockets.create(); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(d.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd, err := d.command(previous)
	if err != nil {
		return nil, err
	}
	defer closeExtraFiles(cmd)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = append(cmd.ExtraFiles, pidFile)
	if d.run, err = spawn(cmd); err != nil {
		return nil, err
	}
	return d.run, writePid(pidFile, d.run.pid)
}

// awaitReady has no limit of its own, since crash recovery takes as long as it takes.
func (d *daemon) awaitReady(ctx context.Context, run *process) error {
	for {
		err := d.ready(ctx)
		switch {
		case err == nil:
			return nil
		case run.ended():
			return fmt.Errorf("it ended before it was ready (%s)", run.state)
		case pause(ctx) != nil:
			return fmt.Errorf("%w while waiting for it (%w)", context.Cause(ctx), err)
		}
	}
}

func (d *daemon) end(signal func(pid int) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	run := d.run
	if run == nil {
		return nil
	}
	if !run.ended() {
		if err := signal(run.pid); err != nil {
			return err
		}
	}
	var err error
	select {
	case <-run.done:
	case <-time.After(stopTimeout):
		err = errors.Join(fmt.Errorf("%s did not stop within %s and was killed", d.folder, stopTimeout), killFamily(run.pid))
		<-run.done
	}
	d.run = nil
	return errors.Join(err, d.sockets.remove())
}

// process is one run of a store.
type process struct {
	pid   int
	done  chan struct{}
	state *os.ProcessState // set once done is closed
}

// spawn starts cmd in a process group of its own, so that Ctrl-C reaches only
// the server, which finishes its requests before it stops the stores.
func spawn(cmd *exec.Cmd) (*process, error) {
	cmd.SysProcAttr.Setpgid = true
	stopWithParent(cmd.SysProcAttr)
	p := &process{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel takes the starting thread for the parent: keep it alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // ProcessState tells how it ended.
			p.state = cmd.ProcessState
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	p.pid = cmd.Process.Pid
	return p, nil
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func closeExtraFiles(cmd *exec.Cmd) {
	for _, f := range cmd.ExtraFiles {
		_ = f.Close() // The child has its own copies.
	}
}

// tail returns the last lines of a log, for an error message.
func tail(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(lines[max(0, len(lines)-8):], "\n")
}
