package cdn

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/feedline/feedline/config"
)

const (
	maxKeys      = 256 // in one call: Fastly's limit
	purgeTimeout = 5 * time.Second
)

// A redirect is a failure: following it would hand the token to another host.
var client = &http.Client{
	Timeout:       purgeTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Purger removes answers from one cache by key.
type Purger struct {
	name        string // of its checkpoint, and in logs
	method, url string
	header      http.Header
	keysHeader  string
}

// Purgers returns one for each cache that may hold Feedline's answers.
func Purgers(cfg config.Config) (purgers []Purger) {
	if !cfg.UsesCDN() {
		return nil
	}
	if cfg.FastlyService != "" {
		purgers = append(purgers, fastly(cfg))
	}
	for _, address := range cfg.VarnishURLs {
		purgers = append(purgers, varnish(address))
	}
	return purgers
}

// fastly purges hard: a soft purge would let a deleted post be served as stale.
func fastly(cfg config.Config) Purger {
	return Purger{
		name:   "fastly " + cfg.FastlyService,
		method: http.MethodPost, url: strings.TrimSuffix(cfg.FastlyURL, "/") + "/service/" + url.PathEscape(cfg.FastlyService) + "/purge",
		header: http.Header{"Fastly-Key": {cfg.FastlyToken}, "Accept": {"application/json"}}, keysHeader: "Surrogate-Key",
	}
}

// varnish speaks to deploy/varnish/feedline.vcl.
func varnish(address string) Purger {
	return Purger{name: "varnish " + address, method: "PURGE", url: address, header: http.Header{}, keysHeader: "Xkey-Purge"}
}

func (p Purger) purge(ctx context.Context, keys Keys) error {
	request, err := http.NewRequestWithContext(ctx, p.method, p.url, http.NoBody)
	if err != nil {
		return err
	}
	request.Header = p.header.Clone()
	request.Header.Set(p.keysHeader, keys.String())
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the purge was answered with %s: %.200q", response.Status, body)
	}
	return err
}
