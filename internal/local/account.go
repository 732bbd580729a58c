package local

import (
	"errors"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// account is the system user that owns a store's files and runs its processes.
type account struct{ uid, gid uint32 }

func isRoot() bool { return os.Geteuid() == 0 }

func currentAccount() account {
	return account{uid: uint32(os.Geteuid()), gid: uint32(os.Getegid())}
}

// postgresAccount is the owner of a new database. Postgres refuses to run as
// root, so root hands it to an account without privileges.
func postgresAccount() (account, error) {
	if !isRoot() {
		return currentAccount(), nil
	}
	for _, name := range []string{"postgres", "_postgres", "nobody"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// Signed, because nobody is -2 on macOS.
		uid, uidErr := strconv.ParseInt(u.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(u.Gid, 10, 64)
		return account{uid: uint32(uid), gid: uint32(gid)}, errors.Join(uidErr, gidErr)
	}
	return account{}, errors.New(`root cannot run Postgres, and this system has no "postgres" or "nobody" user to do it`)
}

// credential is nil when processes run as the caller.
func (a account) credential() *syscall.Credential {
	if !isRoot() || a.uid == 0 {
		return nil
	}
	return &syscall.Credential{Uid: a.uid, Gid: a.gid}
}

// mkdir creates a new folder that only the account can enter.
func (a account) mkdir(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil || !isRoot() {
		return err
	}
	return os.Lchown(path, int(a.uid), int(a.gid))
}
