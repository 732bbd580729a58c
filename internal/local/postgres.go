package local

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	postgresName    = "postgres"
	superuser       = "feedline"
	defaultDatabase = "postgres"
	defaultPort     = 5432 // Without TCP it only names the socket.
)

// PostgresOptions changes a private Postgres. The zero value is durable and
// listens on its socket only.
type PostgresOptions struct {
	// Port, if set, is also served on 127.0.0.1, to anybody and with no password.
	Port int
	// Settings override the server's settings, such as "fsync": "off".
	Settings map[string]string
}

// Postgres is a private Postgres server. Its superuser is "feedline".
type Postgres struct {
	daemon
	bin  string
	port int
}

// StartPostgres runs the database in dir/postgres, creating it on first use,
// and waits until it answers. A Postgres left running there is stopped first.
func StartPostgres(ctx context.Context, dir string, opts PostgresOptions) (*Postgres, error) {
	p := &Postgres{port: cmp.Or(opts.Port, defaultPort)}
	if err := p.start(ctx, dir, opts); err != nil {
		return nil, fmt.Errorf("start Postgres: %w", err)
	}
	return p, nil
}

func (p *Postgres) start(ctx context.Context, dir string, opts PostgresOptions) (err error) {
	if dir, err = dataFolder(dir); err != nil {
		return err
	}
	p.folder = filepath.Join(dir, postgresName)
	if p.bin, err = findPostgres(ctx, p.folder); err != nil {
		return err
	}
	if _, err = os.Stat(p.folder); errors.Is(err, os.ErrNotExist) {
		err = p.initialise(ctx, opts)
	}
	if err != nil {
		return err
	}
	if p.sockets, err = socketFolderOf(p.folder); err != nil {
		return err
	}
	p.ready = p.ping
	p.command = func(previous int) (*exec.Cmd, error) {
		// Postgres would take a stale pid that is in use again for a live
		// server. Any other pid is a server started by hand, and its to judge.
		if lock := filepath.Join(p.folder, "postmaster.pid"); previous > 0 && readPid(lock) == previous {
			if err := os.Remove(lock); err != nil {
				return nil, err
			}
		}
		return p.tool(context.WithoutCancel(ctx), p.folder, "postgres", p.arguments(opts)...)
	}
	return p.Restart(ctx)
}

func (p *Postgres) arguments(opts PostgresOptions) []string {
	settings := map[string]string{
		"listen_addresses":        "",
		"port":                    strconv.Itoa(p.port),
		"unix_socket_directories": p.sockets.path,
		"unix_socket_permissions": "0700",
		"jit":                     "off",
		"shared_buffers":          "512MB",
		"max_wal_size":            "2GB",
		"max_connections":         "200",
		"log_checkpoints":         "off",
	}
	if opts.Port != 0 {
		settings["listen_addresses"] = "127.0.0.1"
	}
	maps.Copy(settings, opts.Settings)
	var args []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		args = append(args, "-c", name+"="+settings[name])
	}
	return args
}

func (p *Postgres) initialise(ctx context.Context, opts PostgresOptions) error {
	args := []string{"--username=" + superuser, "--auth=trust", "--encoding=UTF8", "--locale=C"}
	if opts.Settings["fsync"] == "off" {
		args = append(args, "--no-sync")
	}
	return createDatabase(p.folder, func(draft string) error {
		_, err := p.runOn(ctx, draft, "initdb", args...)
		return err
	})
}

// createDatabase has fill write a draft folder, which becomes data only when
// it is whole. An interrupted first start leaves nothing that looks usable.
func createDatabase(data string, fill func(draft string) error) error {
	owner, err := postgresAccount()
	if err != nil {
		return err
	}
	draft := data + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := owner.mkdir(draft); err != nil {
		return err
	}
	if err := fill(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, data); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(data))
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}

// URL is the address of the default database, over the socket.
func (p *Postgres) URL() string { return p.DatabaseURL(defaultDatabase) }

// DatabaseURL is the address of the named database, over the socket.
func (p *Postgres) DatabaseURL(name string) string {
	return postgresURL(p.sockets.path, p.port, name)
}

func postgresURL(sockets string, port int, database string) string {
	return fmt.Sprintf("postgres://%s@/%s?host=%s&port=%d&sslmode=disable", superuser, url.PathEscape(database), sockets, port)
}

func (p *Postgres) ping(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, p.URL())
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// Run runs one of Postgres's programs as the database's owner and returns its
// standard output. PGDATA, PGHOST, PGPORT, PGUSER and PGDATABASE point at this
// server, so Run(ctx, "pg_ctl", "promote") and Run(ctx, "pg_dump") are whole.
func (p *Postgres) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	return p.runOn(ctx, p.folder, program, args...)
}

// BaseBackup copies the running server so that StartPostgres(ctx, dir, ...)
// starts the copy. With "--write-recovery-conf" it is a streaming replica.
func (p *Postgres) BaseBackup(ctx context.Context, dir string, args ...string) error {
	dir, err := dataFolder(dir)
	if err != nil {
		return err
	}
	return createDatabase(filepath.Join(dir, postgresName), func(draft string) error {
		args := append([]string{"--pgdata", childPath(draft), "--checkpoint=fast"}, args...)
		_, err := p.runOn(ctx, draft, "pg_basebackup", args...)
		return err
	})
}

func (p *Postgres) runOn(ctx context.Context, data, program string, args ...string) ([]byte, error) {
	cmd, err := p.tool(ctx, data, program, args...)
	if err != nil {
		return nil, err
	}
	defer closeExtraFiles(cmd)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("%s: %w\n%s", program, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// tool prepares a program to work on the data folder as its owner. The caller
// closes its extra files.
func (p *Postgres) tool(ctx context.Context, data, program string, args ...string) (*exec.Cmd, error) {
	info, err := os.Stat(data)
	if err != nil {
		return nil, err
	}
	folder, err := os.Open(data)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(p.bin, program), args...)
	cmd.Dir = "/"
	cmd.ExtraFiles = []*os.File{folder}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: ownerOf(info).credential()}
	// The caller's PG variables describe some other server.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PG") })
	cmd.Env = append(cmd.Env, "LC_ALL=C", "PGDATA="+childPath(data), "PGHOST="+p.sockets.path,
		"PGPORT="+strconv.Itoa(p.port), "PGUSER="+superuser, "PGDATABASE="+defaultDatabase)
	return cmd, nil
}

// childPath is the data folder's name for a program prepared by tool.
func childPath(data string) string {
	if isRoot() {
		return pathForOthers(data)
	}
	return data
}
