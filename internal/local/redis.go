package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	redisName   = "redis"
	redisSocket = "redis.sock"
)

// RedisOptions changes a private Redis. The zero value saves nothing to disk
// and listens on its socket only.
type RedisOptions struct {
	// Port, if set, is also served on 127.0.0.1.
	Port int
	// Args follow the defaults and override them, such as "--cluster-enabled", "yes".
	Args []string
	// Sentinel, if set, makes the process a sentinel with this as its
	// configuration. The sentinel rewrites it, and keeps it over a Restart.
	Sentinel string
}

// Redis is a private Redis or Valkey server.
type Redis struct{ daemon }

// StartRedis runs Redis in dir/redis and waits until it answers. A Redis left
// running there is stopped first.
func StartRedis(ctx context.Context, dir string, opts RedisOptions) (*Redis, error) {
	r := &Redis{}
	if err := r.start(ctx, dir, opts); err != nil {
		return nil, fmt.Errorf("start Redis: %w", err)
	}
	return r, nil
}

func (r *Redis) start(ctx context.Context, dir string, opts RedisOptions) error {
	program, err := findRedis()
	if err != nil {
		return err
	}
	if dir, err = dataFolder(dir); err != nil {
		return err
	}
	r.folder = filepath.Join(dir, redisName)
	if err := os.MkdirAll(r.folder, 0o700); err != nil {
		return err
	}
	if r.sockets, err = socketFolderOf(r.folder); err != nil {
		return err
	}
	args := []string{"--save", "", "--appendonly", "no"}
	if opts.Sentinel != "" {
		config := filepath.Join(r.folder, "sentinel.conf")
		if err := os.WriteFile(config, []byte(opts.Sentinel+"\n"), 0o600); err != nil {
			return err
		}
		args = []string{config, "--sentinel"}
	}
	args = append(args, "--bind", "127.0.0.1", "--port", strconv.Itoa(opts.Port),
		"--unixsocket", r.Socket(), "--unixsocketperm", "700")
	args = append(args, opts.Args...)
	r.ready = r.ping
	r.command = func(int) (*exec.Cmd, error) {
		cmd := exec.CommandContext(context.WithoutCancel(ctx), program, args...)
		cmd.Dir = r.folder
		cmd.Env = append(os.Environ(), "LC_ALL=C") // Redis will not start under a locale that is not installed.
		cmd.SysProcAttr = &syscall.SysProcAttr{}
		return cmd, nil
	}
	return r.Restart(ctx)
}

// URL is the server's address, over the socket.
func (r *Redis) URL() string { return redisSocketURL(r.sockets.path) }

// Socket is the path of the server's Unix socket.
func (r *Redis) Socket() string { return filepath.Join(r.sockets.path, redisSocket) }

// Folder is where the server keeps its snapshot, if it is told to save one.
func (r *Redis) Folder() string { return r.folder }

func redisSocketURL(sockets string) string { return "unix://" + filepath.Join(sockets, redisSocket) }

// ping takes any reply but LOADING for ready: the options may ask for a password.
func (r *Redis) ping(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", r.Socket())
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(time.Second)); err != nil {
		return err
	}
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if strings.HasPrefix(reply, "-LOADING") {
		return errors.New("it is loading its snapshot")
	}
	return err
}
