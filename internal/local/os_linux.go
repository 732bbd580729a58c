package local

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

func folderMode() os.FileMode { return 0o700 }

// pathForOthers names the folder for a child that runs as another user and has
// it open as descriptor 3. Going through the descriptor needs no permission on
// the folders above, so the data can sit under a closed /root.
func pathForOthers(string) string { return "/proc/self/fd/3" }

// stopWithParent has the kernel stop the child when the thread that started it ends.
func stopWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = stopSignal }

func childrenOf(parent int) ([]int, error) {
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	if err != nil {
		return nil, err
	}
	var children []int
	for _, path := range stats {
		stat, err := os.ReadFile(path)
		if err != nil {
			continue // It has just ended.
		}
		// The line is "pid (name) state ppid ...", and a name may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 2 || string(fields[1]) != strconv.Itoa(parent) {
			continue
		}
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if err != nil {
			return nil, err
		}
		children = append(children, pid)
	}
	return children, nil
}
