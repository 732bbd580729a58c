package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/internal/store"
)

// RunServer is the server command: private stores if none are named, then Serve.
func RunServer(ctx context.Context, cfg config.Config) (err error) {
	if len(cfg.APIKeys) == 0 && !cfg.Private() {
		return errors.New("FEEDLINE_API_KEY is not set: make a key with `openssl rand -hex 32`")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Addr)
	if err != nil {
		return fmt.Errorf("FEEDLINE_ADDR: %w", err)
	}
	defer func() { _ = listener.Close() }()

	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: cfg.LogLevel})))
	private, keyFile := cfg.Private(), ""
	if private {
		stores, startErr := local.Start(ctx, cfg.DataDir)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, stores.Stop()) }()
		cfg.DatabaseURL, cfg.RedisURL = stores.Postgres.URL(), stores.Redis.URL()
	}
	if len(cfg.APIKeys) == 0 {
		cfg.APIKeys = []string{""}
		if cfg.APIKeys[0], keyFile, err = local.Key(cfg.DataDir); err != nil {
			return err
		}
	}

	a, err := Open(ctx, cfg, store.Upgrade, slog.Default())
	if err != nil {
		return err
	}
	defer a.Close()
	a.Logger.Info("listening", "address", listener.Addr().String(), "version", Version, "workers", cfg.Workers)
	if private {
		greet(os.Stdout, localURL(listener.Addr().String()), keyFile)
	}
	return a.Serve(ctx, listener)
}

func greet(w io.Writer, url, keyFile string) {
	where, key := "FEEDLINE_API_KEY", "$FEEDLINE_API_KEY"
	if keyFile != "" {
		where, key = keyFile, "$(cat '"+strings.ReplaceAll(keyFile, "'", `'\''`)+"')"
	}
	_, _ = fmt.Fprintf(w, `
Feedline is running at %[1]s
Its key is in %[2]s. Try:

  curl -H "Authorization: Bearer %[3]s" %[1]s/v1/posts -d '{"author":"ada","text":"hello"}'
  curl -H "Authorization: Bearer %[3]s" %[1]s/v1/users/ada/timeline

Its console is at %[1]s/console. Ctrl-C stops it.
`, url, where, key)
}

// localURL is how this machine reaches a server that listens on addr.
func localURL(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

// CheckHealth asks the server on this machine whether it is ready, for containers that have no curl.
func CheckHealth(ctx context.Context, cfg config.Config) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, localURL(cfg.Addr)+"/readyz", http.NoBody)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{}}).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answered %s", response.Status)
	}
	return nil
}
