package local

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// folderMode lets Postgres's account pass through a folder that root creates.
// Everything inside is private by its own mode.
func folderMode() os.FileMode {
	if isRoot() {
		return 0o711
	}
	return 0o700
}

// pathForOthers is the plain path: macOS cannot reach into a folder through a
// descriptor, so the folders above must let Postgres's account pass.
func pathForOthers(dir string) string { return dir }

// stopWithParent has no counterpart on macOS. The next start stops the orphan.
func stopWithParent(*syscall.SysProcAttr) {}

func childrenOf(parent int) ([]int, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	var children []int
	for i := range all {
		if int(all[i].Eproc.Ppid) == parent {
			children = append(children, int(all[i].Proc.P_pid))
		}
	}
	return children, nil
}
