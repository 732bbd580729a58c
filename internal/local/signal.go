package local

import (
	"errors"
	"fmt"
	"syscall"
)

// signalFamily signals a process and then its children. A signal to the group
// would not do: every Postgres backend leads a session of its own.
func signalFamily(pid int, sig syscall.Signal) error {
	if sig == syscall.SIGKILL {
		return killFamily(pid)
	}
	return errors.Join(send(pid, sig), signalChildren(pid, sig))
}

// killFamily freezes the parent first, so that it starts no more children and
// those it has can still be found.
func killFamily(pid int) error {
	return errors.Join(send(pid, syscall.SIGSTOP), signalChildren(pid, syscall.SIGKILL), send(pid, syscall.SIGKILL))
}

func askToStop(pid int) error {
	return errors.Join(signalFamily(pid, syscall.SIGCONT), send(pid, stopSignal))
}

func signalChildren(pid int, sig syscall.Signal) error {
	children, err := childrenOf(pid)
	for _, child := range children {
		err = errors.Join(err, send(child, sig))
	}
	return err
}

// send does not mind a process that has ended meanwhile.
func send(pid int, sig syscall.Signal) error {
	if err := syscall.Kill(pid, sig); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("signal process %d: %w", pid, err)
	}
	return nil
}
