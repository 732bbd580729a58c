package cdn

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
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
	name        string // of its checkpoint and its leases, and in logs
	method, url string
	header      http.Header
	keysHeader  string
}

// Settings names the caches to purge.
type Settings struct {
	FastlyURL, FastlyToken string
	FastlyService          string // empty if Fastly is not used
	VarnishURLs            []string
}

// Purgers returns one for each cache that cfg names.
func Purgers(cfg Settings) (purgers []Purger) {
	if cfg.FastlyService != "" {
		purgers = append(purgers, fastly(cfg))
	}
	for _, address := range cfg.VarnishURLs {
		purgers = append(purgers, varnish(address))
	}
	return purgers
}

// fastly uses hard purges, because a soft purge would let a deleted post be served as stale.
func fastly(cfg Settings) Purger {
	return Purger{
		name:   "fastly " + cfg.FastlyService,
		method: http.MethodPost, url: strings.TrimSuffix(cfg.FastlyURL, "/") + "/service/" + url.PathEscape(cfg.FastlyService) + "/purge",
		header: http.Header{"Fastly-Key": {cfg.FastlyToken}, "Accept": {"application/json"}}, keysHeader: "Surrogate-Key",
	}
}

// varnish sends the PURGE request that deploy/varnish/feedline.vcl handles.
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
