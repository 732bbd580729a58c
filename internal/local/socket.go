package local

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// socketFolder is where one store listens. It lies outside the data folder
// because a socket's path is limited to about 100 bytes. Its name follows from
// the store's folder, so addresses survive a restart and Find needs no record.
// It ignores TMPDIR, which may be long and may differ between two shells.
type socketFolder struct {
	path  string
	owner account
}

func socketFolderOf(store string) (socketFolder, error) {
	info, err := os.Stat(store)
	if err != nil {
		return socketFolder{}, err
	}
	owner := ownerOf(info)
	sum := sha256.Sum256([]byte(store))
	return socketFolder{path: fmt.Sprintf("/tmp/feedline-%d-%x", owner.uid, sum[:8]), owner: owner}, nil
}

// create makes the folder afresh, without the sockets of a killed store.
func (f socketFolder) create() error {
	if err := f.remove(); err != nil {
		return err
	}
	return f.owner.mkdir(f.path)
}

func (f socketFolder) remove() error {
	switch err := f.check(); {
	case errors.Is(err, os.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	return os.RemoveAll(f.path)
}

// check refuses a folder that somebody else has put under the same name.
func (f socketFolder) check() error {
	info, err := os.Lstat(f.path)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || ownerOf(info).uid != f.owner.uid {
		return fmt.Errorf("%s is not a private folder of user %d: remove it", f.path, f.owner.uid)
	}
	return nil
}

func ownerOf(info os.FileInfo) account {
	stat := info.Sys().(*syscall.Stat_t)
	return account{uid: stat.Uid, gid: stat.Gid}
}
