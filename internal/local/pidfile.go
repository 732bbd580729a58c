package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// claimPidFile returns the store's pid file, locked, and the pid last written
// in it. Every process of a store inherits that lock, so while it is held the
// pid is no stale number: it is an orphan of a killed server, and is stopped.
// Once it is free, nothing of the earlier store is left.
func claimPidFile(ctx context.Context, path string) (f *os.File, previous int, err error) {
	if f, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, 0, err
	}
	previous = readPid(path)
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for asked := false; ; asked = true {
		err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return f, previous, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
		if !asked && previous > 0 {
			if err = askToStop(previous); err != nil {
				break
			}
		}
		if err = pause(ctx); err != nil {
			break
		}
	}
	return nil, 0, errors.Join(fmt.Errorf("stop the earlier process %d, which holds %s: %w", previous, path, err), f.Close())
}

func writePid(f *os.File, pid int) error {
	_, err := f.WriteAt(fmt.Appendf(nil, "%-10d\n", pid), 0)
	return err
}

// readPid returns the number on the file's first line, or 0 if there is none.
func readPid(path string) int {
	data, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(data), "\n")
	pid, _ := strconv.Atoi(strings.TrimSpace(line))
	return pid
}

// pause waits between two polls.
func pause(ctx context.Context) error {
	select {
	case <-time.After(10 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
